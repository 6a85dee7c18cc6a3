package canon

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type fataler interface{ Fatalf(string, ...any) }

func piecesAgreeWithTheWhole(t fataler, text []byte) {
	for _, key := range []string{"", "k"} {
		want, wantStarts, wantErr := parseYAMLList(text, key, math.MaxInt)
		got, starts, err := parseYAMLList(text, key, 1)
		if !bytes.Equal(got, want) || !slices.Equal(starts, wantStarts) || (err == nil) != (wantErr == nil) {
			t.Fatalf("%q under %q: in pieces %s at %v, %v; whole %s at %v, %v", text, key, got, starts, err, want, wantStarts, wantErr)
		}
	}
}

func FuzzYAMLPieces(f *testing.F) {
	for _, seed := range []string{
		"- a\n- b: |+\n    x\n\n# c\n- c\n-\n- d\n",
		"k:\r\n  - a\r\n  - 'b\r\n  - c'\r\n  - [d,\r\n  - e]\r\n  - f\r\nz: 1\r\n",
		"d: &d {x: 1}\nk:\n- <<: *d\n- *d\n- a longer one\n- &d {x: 2}\n- the next one\n- *d\nz: *d\n",
		"k: |\n - a\n - b\n - c\n - d\n", "k: &k\n- a\n- b\n- c\n- d\nz: *k\n", "- a\r...\n- b\n- c\n", "k:\n- a\n- b\n- c\nk:\n- d\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) { piecesAgreeWithTheWhole(t, text) })
}

func TestPiecesOfAnyLinesAgreeWithTheWhole(t *testing.T) {
	heads := []string{"", "---\n", "k:\n", "k: # c\n\n", "a: &a 0\nk:\n", "k: >\n", "k: '\n"}
	lines := []string{
		"- a", "- a", "- a", "- a", "-", "- b: c", "  d: e", "  - f", "- |", "- |+", "- >-", "  text", "", " ", "# c", "  # c",
		"- 'g", "  h'", "- i'", "- [j,", "  l]", "- &a 1", "- *a", "z: *a", "...", "---", "\t", "- !!str",
	}
	rapid.Check(t, func(t *rapid.T) {
		text, indent := rapid.SampledFrom(heads).Draw(t, "head"), rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent")
		for _, line := range rapid.SliceOfN(rapid.SampledFrom(lines), 1, 8).Draw(t, "lines") {
			text += indent + "- some text of some length\n" + indent + line + "\n"
		}
		piecesAgreeWithTheWhole(t, []byte(text))
	})
}

func TestALongListIsParsedInPieces(t *testing.T) {
	const count = 20_000
	text := "base: &base {a: 1}\ncases:\n" + strings.Repeat("  - <<: *base\n    b: |\n      - c\n", count)
	p := yamlPieces{key: "cases", yamlWriter: yamlWriter{budget: yamlBudget}}
	if rest, err := p.take([]byte(text), yamlPieceBytes); err != nil || len(bytes.Fields(rest)) > yamlPieceBytes/4 {
		t.Errorf("%d bytes are left to parse whole, %v", len(rest), err)
	}
	got, starts, err := ParseYAMLList([]byte(text+"name: n\n"), "cases")
	want := `{"base":{"a":1},"cases":[` + strings.Repeat(`,{"a":1,"b":"- c\n"}`, count)[1:] + `],"name":"n"}`
	if err != nil || string(got) != want || len(starts) != count || starts[count/2] != [2]int{3 + 3*count/2, 5} {
		t.Errorf("got %.80s with %d starts, %v", got, len(starts), err)
	}
	_, _, err = ParseYAMLList([]byte(text+"  - .inf\n"+text[strings.Index(text, "  - "):]), "cases")
	if !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("line %d, column 5: ", 3+3*count)) {
		t.Errorf("got %v", err)
	}
}
