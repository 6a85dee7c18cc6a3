package catalog_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

var sixCases = catalog.Content{Identity: dataset.Identity{CaseCount: 6}, Alias: casetest.Alias, Binding: "b", Limits: ref.DefaultLimits()}

func claimUpload(t *testing.T, c *catalog.Catalog, id uuid.UUID) *catalog.Lease {
	t.Helper()
	lease, err := c.ClaimUpload(t.Context(), id, sixCases, catalog.Creation{})
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

func objectAt(kind datasetformat.Kind, start, end int) catalog.Object {
	slot := datasetformat.Slot{Kind: kind, Range: datasetformat.Range{Start: start, End: end}}
	return catalog.Object{Slot: slot, Ref: datasetformat.Home{Alias: casetest.Alias, Prefix: "p"}.Ref(slot, ref.CaseBatch, ref.Digest{}, 1)}
}

func TestCheckpointTakesOnlyTheNextRecordedBatches(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		type objects = []catalog.Object
		c := env.OpenCatalog()
		lease := claimUpload(t, c, uuid.New())
		a, b, last, beyond := objectAt("batch", 0, 2), objectAt("batch", 2, 4), objectAt("batch", 4, 6), objectAt("batch", 6, 8)
		resized := a
		resized.Ref.Size++
		for i, step := range []struct {
			stored, next objects
			cursor       int // -1 if the step is refused
		}{
			{objects{a}, nil, -1}, // not registered
			{nil, objects{a, b, last, beyond}, 0},
			{nil, objects{objectAt("batch", 0, 3)}, -1}, // the slot is taken
			{nil, objects{resized}, -1},
			{objects{resized}, nil, -1},
			{objects{b}, nil, -1},
			{objects{a, last}, nil, -1},
			{objects{a, b, last, beyond}, nil, -1},
			{objects{a, b}, objects{a}, 4},
			{objects{b, last}, nil, -1},
			{objects{last}, nil, 6},
		} {
			before, _ := c.Upload(t.Context(), lease.ID)
			err := lease.Checkpoint(t.Context(), step.stored, step.next)
			after, _ := c.Upload(t.Context(), lease.ID)
			want := step.cursor
			if want < 0 {
				want = before.CaseCursor
			}
			if (err != nil) != (step.cursor < 0) || after.CaseCursor != want || after.BatchCount != want/2 || (after.Status == catalog.Finalizing) != (want == 6) {
				t.Fatalf("step %d: %v left %+v", i, err, after)
			}
		}
	})
}

func TestPublishingNeedsEveryObjectAndATrueManifest(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		lease := claimUpload(t, env.OpenCatalog(), uuid.New())
		all := []catalog.Object{objectAt("source", 0, 1), objectAt("index", 0, 6), objectAt("manifest", 0, 6), objectAt("batch", 0, 6)}
		manifest := datasetformat.Manifest{Identity: sixCases.Identity, BatchLimits: sixCases.Limits.Batch, SourceFields: all[0].Ref}
		manifest.Batches.Object = all[1].Ref
		publish := func(m datasetformat.Manifest, want error) {
			t.Helper()
			if _, _, err := lease.PublishDataset(t.Context(), all[2].Ref, &m, catalog.Naming{}); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}
		for _, step := range [][2][]catalog.Object{{nil, all[:3]}, {all[:3], nil}, {nil, all[3:]}, {all[3:], nil}} {
			publish(manifest, fault.Conflict)
			if err := lease.Checkpoint(t.Context(), step[0], step[1]); err != nil {
				t.Fatal(err)
			}
		}
		untrue := manifest
		untrue.Hash[0]++
		publish(untrue, fault.Conflict)
		publish(manifest, nil)
		publish(manifest, catalog.ErrLost)
	})
}

func TestHolderThatEnded(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		first, second, id := env.OpenCatalog(), env.OpenCatalog(), uuid.New()
		claimUpload(t, first, id)
		for _, c := range []*catalog.Catalog{first, second} {
			if _, err := c.ClaimUpload(t.Context(), id, sixCases, catalog.Creation{}); !errors.Is(err, fault.Busy) {
				t.Fatalf("beside a live holder: %v", err)
			}
		}
		if err := first.Close(); err != nil {
			t.Fatal(err)
		}
		if env.Bucket != nil { // only the embedded catalog can be sure
			if _, err := second.ClaimUpload(t.Context(), id, sixCases, catalog.Creation{}); !errors.Is(err, fault.Busy) {
				t.Fatalf("within the lease: %v", err)
			}
			env.Advance(301 * time.Second)
		}
		claimUpload(t, second, id)
	})
}

func TestFormerHolderCannotReleaseItsSuccessor(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		c, id := env.OpenCatalog(), uuid.New()
		former := claimUpload(t, c, id)
		env.Advance(301 * time.Second)
		successor := claimUpload(t, c, id)
		former.Release(t.Context())
		if lost, kept := former.Checkpoint(t.Context(), nil, nil), successor.Checkpoint(t.Context(), nil, nil); !errors.Is(lost, catalog.ErrLost) || kept != nil {
			t.Fatalf("the former holder got %v, its successor %v", lost, kept)
		}
	})
}

// The lease here ends after the fence's transaction has begun, while it waits for the row.
func TestFenceReadsTheClockAfterItsWait(t *testing.T) {
	env := casetest.Servers(t)
	lease := claimUpload(t, env.OpenCatalog(), uuid.New())
	blocker, err := env.SQL().Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = blocker.Rollback() }()
	var pid int
	if err := blocker.QueryRow(`SELECT pg_backend_pid() FROM dataset_uploads FOR UPDATE`).Scan(&pid); err != nil {
		t.Fatal(err)
	}
	fenced := make(chan error)
	go func() { fenced <- lease.Checkpoint(t.Context(), nil, nil) }()
	for waiting := false; !waiting; {
		if err := env.SQL().QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, pid).Scan(&waiting); err != nil {
			t.Fatal(err)
		}
	}
	_, err = blocker.Exec(`UPDATE dataset_uploads SET leased_until = floor(extract(epoch FROM clock_timestamp()) * 1000)`)
	if err := errors.Join(err, blocker.Commit()); err != nil {
		t.Fatal(err)
	}
	if err := <-fenced; !errors.Is(err, catalog.ErrLost) {
		t.Fatalf("got %v", err)
	}
}

func TestManyUploadsAreListedAndExpiredInPages(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		const count = 2100
		c := env.OpenCatalog()
		_, err := env.SQL().Exec(`WITH RECURSIVE n (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 3099)
			INSERT INTO dataset_uploads (id, status, storage_alias, binding_hash, identity, dataset_hash, case_count, limits, expires_at, created_at)
			SELECT '00000000-0000-4000-8000-00000000' || CAST(i AS TEXT), 'staging', 'a', 'b', '{}', 'h', 1, '{}', i, i / 7 FROM n`)
		if err != nil {
			t.Fatal(err)
		}
		var ids []uuid.UUID
		err = c.Uploads(t.Context(), func(u catalog.Upload) error { ids = append(ids, u.ID); return nil })
		if err != nil || len(ids) != count {
			t.Fatalf("listed %d: %v", len(ids), err)
		}
		expired, err := c.ExpireUploads(t.Context())
		if err != nil || len(expired) != catalog.ExpireLimit || expired[catalog.ExpireLimit-1].ID != ids[catalog.ExpireLimit-1] {
			t.Fatalf("expired %d: %v", len(expired), err)
		}
	})
}
