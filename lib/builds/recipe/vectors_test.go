package recipe_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

type expectation struct {
	Tag              string `json:"tag"`
	Version          string `json:"version_token"`
	Config           string `json:"canonical_config"`
	ConfigDigest     string `json:"config_digest"`
	BuildFingerprint string `json:"build_fingerprint"`
	BuildKey         string `json:"build_key"`
	ReuseKey         string `json:"reuse_key"`
	Seed             string `json:"seed"`
	ObjectHash       string `json:"object_hash"`
}

func TestKeysOfEveryVector(t *testing.T) {
	var vectors struct {
		Nodes    map[string]json.RawMessage `json:"nodes"`
		Expected map[string]expectation     `json:"expected"`
		Aarch64  map[string]expectation     `json:"expected_aarch64"`
	}
	data, err := os.ReadFile("testdata/recipes.json")
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil {
		t.Fatal(err)
	}
	for arch, expected := range map[string]map[string]expectation{"x86_64": vectors.Expected, "aarch64": vectors.Aarch64} {
		goals := slices.Sorted(maps.Keys(expected))
		kinds := table.Kinds()
		for i := range kinds {
			kinds[i].Version = strings.Replace(kinds[i].Version, "@"+recipe.Arch(), "@"+arch, 1)
		}
		request, err := recipe.ParseRequest(canon.MustMarshal(map[string]any{"schema": recipe.Schema, "goals": goals, "nodes": vectors.Nodes}), "vectors", kinds)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := request.Plan()
		if err != nil {
			t.Fatal(err)
		}
		for _, node := range plan.Goals {
			want := expected[node.ID]
			if diff := cmp.Diff(want, describe(t, node, vectors.Expected, want.ObjectHash)); diff != "" {
				t.Errorf("%s on %s:\n%s", node.ID, arch, diff)
			}
		}
	}
}

func describe(t *testing.T, n *recipe.Node, all map[string]expectation, objectHash string) expectation {
	got := expectation{Tag: n.Tag, BuildKey: n.Key.String(), ObjectHash: objectHash}
	if n.IsSource() {
		return got
	}
	var inputs []object.Hash
	for _, input := range n.Inputs {
		hash, err := object.Parse[object.Hash](all[input.Node.ID].ObjectHash)
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, hash)
	}
	got.Version, got.Config, got.ConfigDigest = n.Version, string(canon.MustMarshal(n.Config)), n.ConfigDigest.String()
	got.BuildFingerprint = n.BuildFingerprint()
	got.ReuseKey, got.Seed = n.ReuseKey(inputs).String(), recipe.Seed(n.ReuseKey(inputs)).String()
	return got
}
