package plan_test

import (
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
	"bobr/lib/cases/run/plan"
	"bobr/lib/fault"
)

type vector struct {
	Parameters struct {
		UploadID    uuid.UUID `json:"upload_id"`
		RunID       uuid.UUID `json:"run_id"`
		MaxCases    int       `json:"max_cases"`
		MaxBytes    int64     `json:"max_bytes"`
		PageEntries int       `json:"page_entries"`
		PageBytes   int64     `json:"page_bytes"`
	}
	Identity dataset.Identity
	Plan     struct {
		Manifest ref.Ref
		Shards   []struct {
			Shard      int    `json:"run_shard"`
			Projection string `json:"case_projection_hash"`
		}
	}
	Objects map[string]int
}

// upload publishes a vector's dataset, and returns the request for its run.
func upload(t *testing.T, env *casetest.Env, name, profileFile string) (plan.Request, vector) {
	t.Helper()
	var v vector
	check(t, json.Unmarshal(casetest.Vector(t, "expected-"+name+".json"), &v))
	limits := ref.DefaultLimits()
	limits.Batch = ref.BatchLimits{MaxBytes: v.Parameters.MaxBytes, MaxCases: v.Parameters.MaxCases}
	limits.PageEntries, limits.PageBytes = v.Parameters.PageEntries, v.Parameters.PageBytes
	request := casetest.Request(t, env.Upload(casetest.Rule(v.Identity.CaseCount), limits, v.Parameters.UploadID), profileFile)
	request.RunID = uuid.NullUUID{UUID: v.Parameters.RunID, Valid: true}
	return request, v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (%s), want %s with %q", err, fault.KindOf(err), kind, text)
	}
}

func TestObjectsMatchTheVectorsByteForByte(t *testing.T) {
	for name, profileFile := range map[string]string{"250": "profile.json", "250-small": "profile.json", "30000": "profile-minimal.json"} {
		t.Run(name, func(t *testing.T) {
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				request, want := upload(t, env, name, profileFile)
				run := env.Create(request)
				if run.Status != catalog.RunPending || *run.Manifest != want.Plan.Manifest {
					t.Fatalf("created %+v, want the manifest %v", run, want.Plan.Manifest)
				}
				for key, size := range want.Objects {
					data, err := os.ReadFile(env.Path(key))
					check(t, err)
					if len(data) != size || ref.Sum(data).String() != filepath.Base(key) {
						t.Errorf("%s holds other bytes", key)
					}
				}
				for _, shard := range want.Plan.Shards {
					var got string
					check(t, env.SQL().QueryRow(`SELECT case_projection_hash FROM run_plan_shards WHERE run_shard = $1`, shard.Shard).Scan(&got))
					if got != shard.Projection {
						t.Errorf("shard %d has the projection %s, want %s", shard.Shard, got, shard.Projection)
					}
				}
			})
		})
	}
}
