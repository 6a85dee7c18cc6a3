package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// The vectors give files to other owners, which takes root or a subordinate id range.
func TestRecipeVectors(t *testing.T) {
	var vectors struct {
		Nodes    map[string]json.RawMessage `json:"nodes"`
		Failing  map[string]json.RawMessage `json:"failing_nodes"`
		Expected map[string]struct {
			Hash     string `json:"object_hash"`
			Manifest string `json:"manifest"`
		} `json:"expected"`
	}
	decode(t, read(t, filepath.Join(testkit.Root(t), "lib/builds/recipe/testdata/recipes.json")), &vectors)
	sh := testkit.NewShell(t, "bobr-realize")
	nodes := maps.Clone(vectors.Nodes)
	maps.Copy(nodes, vectors.Failing)
	request, err := json.Marshal(map[string]any{"schema": "bobr-request-v6", "goals": []string{"hello"}, "nodes": nodes})
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(sh.Dir, "request.json"), string(request))
	sh.Run("bobr-realize request.json") // it yields the object of the Source, which has no origin

	for _, id := range slices.Sorted(maps.Keys(vectors.Expected)) {
		want := vectors.Expected[id]
		if want.Hash == "" {
			continue
		}
		result := sh.Try(`bobr-realize request.json --goal "$1"`, id)
		if result.Code != 0 && os.Geteuid() != 0 && strings.Contains(result.Stderr, "error[unsupported]") {
			t.Skipf("this user cannot give files to other owners: %s", result.Stderr)
		}
		var got struct {
			Hash string `json:"object_hash"`
			Path string `json:"path"`
		}
		decode(t, result.Stdout, &got)
		if got.Hash != want.Hash || want.Manifest != "" && read(t, got.Path) != want.Manifest {
			t.Errorf("%s: got %s, want %s", id, got.Hash, want.Hash)
		}
	}
	for id := range vectors.Failing {
		result := sh.Try(`bobr-realize request.json --goal "$1"`, id)
		if result.Code != 1 && result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, id) {
			t.Errorf("%s must fail by name: %+v", id, result)
		}
		sh.Run(`test ! -L "$BOBR_HOME/store/object-refs/$1"`, id)
	}
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
