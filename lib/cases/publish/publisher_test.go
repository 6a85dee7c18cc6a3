package publish_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/ingest"
	"bobr/lib/objstore/faulty"
)

// On a link so slow that a group outlasts its window, the rest of the group waits for a new fence.
func TestNoTransferStartsLongAfterItsFence(t *testing.T) {
	env, limits := casetest.Embedded(t), ref.DefaultLimits()
	limits.Batch.MaxCases = 1
	prepared := env.Prepare(casetest.Rule(200), limits)
	synctest.Test(t, func(t *testing.T) {
		var fenced atomic.Int64
		c, requests := env.OpenCatalog(), new(faulty.Injector)
		defer c.Close()
		c.Intercept = func(_ string, finish func() error) error {
			fenced.Store(time.Now().Unix())
			return finish()
		}
		requests.Plan(func(r faulty.Request) faulty.Fault {
			if late := time.Now().Unix() - fenced.Load(); late > 30 && r.Method == "PUT" && strings.HasPrefix(r.Key, "uploads/") {
				t.Errorf("%s started %d s after the last fence", r.Key, late)
			}
			time.Sleep(7 * time.Second)
			return faulty.None
		})
		storage := env.OpenStorage(func(o *blob.Options) { o.Concurrency, o.Wrap = 3, requests.Wrap })
		upload, err := prepared.Upload(t.Context(), ingest.Target{Catalog: c, Storage: storage, Alias: casetest.Alias})
		const objects, probes = 203, 2
		if err != nil || upload.BatchCount != 200 || requests.Count("PUT") != objects+probes {
			t.Fatalf("%d PUTs gave %+v, %v", requests.Count("PUT"), upload, err)
		}
	})
}
