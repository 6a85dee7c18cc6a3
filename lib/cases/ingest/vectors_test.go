package ingest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/testkit"
)

type ruleVector struct {
	Parameters struct {
		UploadID    uuid.UUID `json:"upload_id"`
		MaxCases    int       `json:"max_cases"`
		MaxBytes    int64     `json:"max_bytes"`
		PageEntries int       `json:"page_entries"`
		PageBytes   int64     `json:"page_bytes"`
	}
	Identity dataset.Identity
	Manifest ref.Ref `json:"dataset_manifest"`
	Objects  map[string]int
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), into); err != nil {
		t.Fatal(err)
	}
}

func TestRuleIsTheVectorsInput(t *testing.T) {
	if !bytes.Equal(casetest.Rule(250), must(os.ReadFile("../testdata/rule/upload-250.jsonl"))) {
		t.Fatal("Rule(250) is not upload-250.jsonl")
	}
}

func TestObjectsMatchTheVectorsByteForByte(t *testing.T) {
	for _, name := range []string{"250", "250-small", "30000"} {
		var want ruleVector
		readJSON(t, "../testdata/rule/expected-"+name+".json", &want)
		limits := ref.DefaultLimits()
		limits.Batch = ref.BatchLimits{MaxBytes: want.Parameters.MaxBytes, MaxCases: want.Parameters.MaxCases}
		limits.PageEntries, limits.PageBytes = want.Parameters.PageEntries, want.Parameters.PageBytes
		t.Run(name, func(t *testing.T) {
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				entry := env.Upload(casetest.Rule(want.Identity.CaseCount), limits, want.Parameters.UploadID)
				if entry.Manifest != want.Manifest || !entry.Equal(want.Identity) {
					t.Fatalf("published %+v, want %+v at %v", entry, want.Identity, want.Manifest)
				}
				for key, size := range want.Objects {
					if !strings.HasPrefix(key, "uploads/") {
						continue
					}
					if data := must(os.ReadFile(env.Path(key))); len(data) != size || ref.Sum(data).String() != filepath.Base(key) {
						t.Errorf("%s holds other bytes", key)
					}
				}
				exported := must(cat(t.Context(), env.OpenStorage(), entry))
				if again := env.Upload(exported, limits, uuid.Nil); again.ID != entry.ID {
					t.Errorf("the output of cat uploads as %+v", again)
				}
			})
		})
	}
}

func TestObjectsOfTheReferenceImplementationAreRead(t *testing.T) {
	example := testkit.Shared(t, "vectors", "cases", "example")
	env := casetest.Embedded(t)
	if err := os.CopyFS(env.Path("datasets/example"), os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	renamed := bytes.Replace(must(os.ReadFile(env.OwnerFile)), []byte(`"cases"`), []byte(`"development"`), 1)
	if err := os.WriteFile(env.OwnerFile, renamed, 0o644); err != nil {
		t.Fatal(err)
	}
	storage := env.OpenStorage()
	entry := catalog.Entry{Content: catalog.Content{Alias: "development", Limits: ref.DefaultLimits()}}
	entry.Binding = must(must(storage.Default()).Establish(t.Context(), func(context.Context) (bool, error) { return false, nil }))
	readJSON(t, filepath.Join(example, "dataset-reference.json"), &entry.Manifest)
	readJSON(t, filepath.Join(example, "dataset-manifest.json"), &entry.Identity)

	exported := env.Prepare(must(cat(t.Context(), storage, entry)), entry.Limits)
	golden := env.Prepare(must(os.ReadFile(testkit.Shared(t, "vectors", "cases", "golden", "dataset-identity.json"))), entry.Limits)
	if !exported.Identity.Equal(golden.Identity) {
		t.Fatalf("read %+v, want %+v", exported.Identity, golden.Identity)
	}
}
