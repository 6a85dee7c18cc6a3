package fstree_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

type vector struct {
	fstree.Attrs
	Name, Text, Hash string
	Error            bool
	Entries          []struct {
		fstree.Attrs
		Path, Type, Target string
		Hash               object.FsFileHash
	}
}

func vectors(t testing.TB, file string) []vector {
	var all struct{ Cases []vector }
	data, err := os.ReadFile("testdata/" + file)
	if err = errors.Join(err, json.Unmarshal(data, &all)); err != nil || len(all.Cases) == 0 {
		t.Fatal("no vectors:", err)
	}
	return all.Cases
}

func parse(text string) (fstree.Manifest, error) {
	return fstree.Collect(nil, fstree.Scan(strings.NewReader(text)))
}

func TestFsFileVectors(t *testing.T) {
	for _, v := range vectors(t, "fs_file_hash.json") {
		if got := fstree.FileHash(v.Attrs, object.ContentOf([]byte(v.Text))); got.String() != v.Hash {
			t.Errorf("%+v: got %s", v, got)
		}
	}
}

func TestManifestVectors(t *testing.T) {
	kinds := map[string]object.Kind{"dir": object.Dir, "file": object.File, "symlink": object.Symlink}
	for _, v := range vectors(t, "manifest.json") {
		parsed, err := parse(v.Text)
		if v.Error != errors.Is(err, fault.Invalid) {
			t.Errorf("%s: got %v", v.Name, err)
		}
		if v.Error {
			continue
		}
		var m fstree.Manifest
		for _, e := range v.Entries {
			m = append(m, fstree.Entry{Path: e.Path, Kind: kinds[e.Type], Attrs: e.Attrs, Hash: e.Hash, Target: e.Target})
		}
		m.Sort()
		if hash, err := m.Hash(); err != nil || hash.String() != v.Hash || !slices.Equal(parsed, m) {
			t.Errorf("%s: got %s, %v, parsed as %+v", v.Name, hash, err, parsed)
		}
	}
}

// The streaming check of parents must agree with the obvious one, also where
// names that sort around "/" interleave directories.
func TestParentsAreCheckedAsByLookup(t *testing.T) {
	name := rapid.SampledFrom([]string{"a", "a-", "a-b", "a.", "a0", "b"})
	rapid.Check(t, func(t *rapid.T) {
		isDir := map[string]bool{"": true}
		for _, names := range rapid.SliceOfN(rapid.SliceOfN(name, 1, 3), 0, 8).Draw(t, "paths") {
			for i := range names {
				if rapid.IntRange(0, 9).Draw(t, "listed") > 0 {
					isDir[path.Join(names[:i+1]...)] = rapid.IntRange(0, 9).Draw(t, "dir") > 0
				}
			}
		}
		var m fstree.Manifest
		valid := true
		for p, dir := range isDir {
			parent, _ := fstree.Split(p)
			valid = valid && isDir[parent]
			m = append(m, fstree.Dir(p, fstree.Attrs{}))
			if !dir {
				m[len(m)-1].Kind = object.File
			}
		}
		m.Sort()
		if _, err := m.Hash(); (err == nil) != valid {
			t.Fatalf("valid: %t, but got %v", valid, err)
		}
	})
}

func TestAFailedReadIsNotTakenForBadText(t *testing.T) {
	broken := errors.New("broken")
	r := io.MultiReader(strings.NewReader(fstree.Header+`{"p":"","t"`), iotest.ErrReader(broken))
	if _, err := fstree.Collect(nil, fstree.Scan(r)); !errors.Is(err, broken) || errors.Is(err, fault.Invalid) {
		t.Fatalf("got %v", err)
	}
}

func TestTextUpToTheLimitRoundTrips(t *testing.T) {
	longest := strings.Repeat(`"`, fstree.MaxText)
	m := fstree.Manifest{fstree.Dir("", fstree.Attrs{}), fstree.Symlink(longest, 0, 0, longest)}
	var text strings.Builder
	if err := fstree.Write(&text, m.All()); err != nil {
		t.Fatal(err)
	}
	if got, err := parse(text.String()); err != nil || !slices.Equal(got, m) {
		t.Errorf("at the limit: %v", err)
	}
	m[1].Path += "x"
	if _, err := m.Hash(); !errors.Is(err, fault.Invalid) {
		t.Errorf("past the limit: got %v", err)
	}
	if _, err := parse(fstree.Header + strings.Repeat("x", 5*fstree.MaxText)); !errors.Is(err, fault.Invalid) {
		t.Errorf("an endless line: got %v", err)
	}
}

// FuzzScan shows that whatever parses is written back unchanged, and is JSON that means the same.
func FuzzScan(f *testing.F) {
	for _, v := range vectors(f, "manifest.json") {
		f.Add(v.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parse(text)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := fstree.Write(&again, m.All()); err != nil || again.String() != text {
			t.Fatalf("written back as %q, %v", again.String(), err)
		}
		for i, line := range slices.Collect(strings.Lines(text))[1:] {
			var e struct {
				P, X    string
				U, G, M uint32
			}
			err := json.Unmarshal([]byte(line), &e)
			if err != nil || e.P != m[i].Path || e.X != m[i].Target || (fstree.Attrs{UID: e.U, GID: e.G, Mode: e.M}) != m[i].Attrs {
				t.Fatalf("%q is %+v as JSON (%v), but parsed as %+v", line, e, err, m[i])
			}
		}
	})
}
