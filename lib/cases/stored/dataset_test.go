package stored_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
)

func open(t *testing.T, storage *blob.Storage, entry catalog.Entry) *stored.Dataset {
	t.Helper()
	d, err := stored.Open(t.Context(), storage, entry)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func readAll(ctx context.Context, storage *blob.Storage, entry catalog.Entry) error {
	d, err := stored.Open(ctx, storage, entry)
	if err != nil {
		return err
	}
	fields, err := d.Fields(ctx)
	if err != nil {
		return err
	}
	return d.ScanAll(ctx, "read", fields, func(*datasetformat.Batch) error { return nil })
}

// Every object here matches its digest and is valid by itself.
func TestPartsOfAnotherDatasetAreFoundOut(t *testing.T) {
	env := casetest.Embedded(t)
	storage := env.OpenStorage()
	entry := env.Upload(casetest.Rule(5), ref.DefaultLimits(), uuid.Nil)
	edited := func(old, replacement string) *datasetformat.Manifest {
		text := bytes.Replace(casetest.Rule(5), []byte(old), []byte(replacement), 1)
		return open(t, storage, env.Upload(text, ref.DefaultLimits(), uuid.Nil)).Manifest
	}
	for name, forge := range map[string]func(*datasetformat.Manifest){
		"nothing":    func(*datasetformat.Manifest) {},
		"manifest":   func(m *datasetformat.Manifest) { *m = *edited("Q4", "Q!") },
		"cases":      func(m *datasetformat.Manifest) { m.Batches = edited("Q4", "Q!").Batches },
		"dataset id": func(m *datasetformat.Manifest) { m.Batches = edited("8000-0", "8000-1").Batches },
		"label":      func(m *datasetformat.Manifest) { m.SourceFields = edited("rule-", "else-").SourceFields },
		"fields":     func(m *datasetformat.Manifest) { m.SourceFields = edited(`"bobr"`, `"else"`).SourceFields },
	} {
		manifest, forged := open(t, storage, entry).Manifest, entry
		forge(manifest)
		forged.Manifest = ref.Describe(casetest.Alias, ref.DatasetManifest, manifest.Encode(), ref.Digest.String).Ref()
		if err := os.WriteFile(env.Path(forged.Manifest.Key), manifest.Encode(), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := readAll(t.Context(), storage, forged); errors.Is(err, fault.Corrupt) == (name == "nothing") {
			t.Errorf("with %s exchanged: %v", name, err)
		}
	}
}

func TestScanStopsWithItsVisitorAndReturnsItsMemory(t *testing.T) {
	env, limits := casetest.Embedded(t), ref.DefaultLimits()
	limits.Batch.MaxCases = 1
	entry := env.Upload(casetest.Rule(100), limits, uuid.Nil)
	// A batch that was never closed would soon leave no room in so small a spool.
	d := open(t, env.OpenStorage(func(o *blob.Options) { o.SpoolBytes, o.Concurrency = 64<<10, 8 }), entry)
	var reads atomic.Int32
	d.ReadBatch = func(ctx context.Context, reference ref.Ref, limits ref.Limits) (*ref.Verified, error) {
		reads.Add(1)
		return d.Owner.Read(ctx, reference, limits)
	}
	enough := errors.New("enough")
	for stop := range 80 {
		reads.Store(0)
		next := 0
		err := d.Scan(t.Context(), d.All(), func(batch *datasetformat.Batch) error {
			if batch.First != next {
				t.Errorf("got batch %d, want %d", batch.First, next)
			}
			next++
			if next > stop {
				return enough
			}
			return nil
		})
		if !errors.Is(err, enough) || next != stop+1 || int(reads.Load()) > next+16 {
			t.Fatalf("stopping at %d: %v after %d visits and %d reads", stop, err, next, reads.Load())
		}
	}
}
