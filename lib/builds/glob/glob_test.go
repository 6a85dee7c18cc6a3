package glob

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"bobr/lib/fault"
)

type vectors struct {
	Paths []string
	Cases []struct {
		Pattern    string
		Matches    []string
		WithPrefix []string `json:"matches_with_prefix_rule"`
		Error      bool
	}
}

func loadVectors(t testing.TB) (v vectors) {
	t.Helper()
	data, err := os.ReadFile("testdata/glob.json")
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil || len(v.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	return v
}

func TestVectors(t *testing.T) {
	v := loadVectors(t)
	matching := func(match func(string) bool) []string {
		return slices.DeleteFunc(slices.Clone(v.Paths), func(path string) bool { return !match(path) })
	}
	for _, c := range v.Cases {
		p, err := Compile(c.Pattern)
		if c.Error != errors.Is(err, fault.Invalid) {
			t.Errorf("%q: got error %v, want one: %v", c.Pattern, err, c.Error)
		}
		if err != nil {
			continue
		}
		if got := matching(p.Match); !slices.Equal(got, c.Matches) {
			t.Errorf("%q matches %q, want %q", c.Pattern, got, c.Matches)
		}
		if got := matching(p.MatchOrPrefix); !slices.Equal(got, c.WithPrefix) {
			t.Errorf("%q with the prefix rule matches %q, want %q", c.Pattern, got, c.WithPrefix)
		}
	}
}

func TestEdges(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"**", "", true},
		{"", "", true},
		{"", "a", false},
		{"a{}b", "ab", true},
		{"a**/b", "ab", false},
		{"a/**/b", "a/xb", false},
		{`[\]`, `\`, true},
		{"[-a]", "-", true},
		{"{[,],b}", ",", true},
		{strings.Repeat("*a", 200) + "*b*", strings.Repeat("a", 4000), false}, // would never end with backtracking
		{strings.Repeat("{a,aa}", 200) + "?b*", strings.Repeat("a", 300), false},
	} {
		p, err := Compile(c.pattern)
		if err != nil || p.Match(c.path) != c.want {
			t.Errorf("%.20q against %.20q: error %v, want match %v", c.pattern, c.path, err, c.want)
		}
	}
	if _, err := Compile(strings.Repeat("a", MaxLength+1)); !errors.Is(err, fault.Invalid) {
		t.Errorf("an overlong pattern gave %v", err)
	}
}

// backtrack is the obvious matcher, too slow for use.
func backtrack(terms []term, path string) bool {
	if len(terms) == 0 {
		return path == ""
	}
	t, rest := terms[0], terms[1:]
	if t.kind == alternatives {
		return slices.ContainsFunc(t.choices, func(c []term) bool { return backtrack(slices.Concat(c, rest), path) })
	}
	for n := range len(path) + 1 {
		taken := path[:n]
		fits := t.kind == anyBytes || t.kind == literal && taken == t.text ||
			t.kind == oneByte && n == 1 && t.set.has(taken[0]) ||
			t.kind == anyDirs && (n == 0 || taken[n-1] == '/')
		if fits && backtrack(rest, path[n:]) {
			return true
		}
	}
	return false
}

func FuzzMatch(f *testing.F) {
	for _, c := range loadVectors(f).Cases {
		f.Add(c.Pattern, "a/b/c.so")
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		p, err := Compile(pattern)
		if err != nil || len(pattern) > 24 || len(path) > 12 {
			return
		}
		if got, want := p.Match(path), backtrack(p.terms, path); got != want {
			t.Errorf("%q against %q: got %v, want %v", pattern, path, got, want)
		}
	})
}
