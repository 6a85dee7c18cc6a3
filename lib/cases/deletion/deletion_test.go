package deletion_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/deletion"
	"bobr/lib/cases/ingest"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deleteDataset is the command, with --with-runs. It ends the process.
func deleteDataset(t *testing.T, p *casetest.Process, operand string) error {
	defer p.End()
	selection, err := deletion.Select(t.Context(), p.Catalog)
	if err == nil {
		err = selection.Dataset(t.Context(), operand, true)
	}
	if err == nil {
		_, err = deletion.Deleter{Catalog: p.Catalog, Storage: p.Storage, Home: t.TempDir()}.Delete(t.Context(), selection)
	}
	return err
}

func TestInterruptionAtEveryStep(t *testing.T) {
	stream := casetest.Exported(t)
	casetest.Sweep(t, func(t *testing.T, env *casetest.Env, interrupt func(*casetest.Process) func() bool) bool {
		env.Upload(casetest.Rule(1), ref.DefaultLimits(), uuid.Nil)
		others := env.Keys()
		run := env.Import(stream)
		whole := env.Keys()

		p := env.Start()
		happened := interrupt(p)
		failure := deleteDataset(t, p, "qa")
		observer := env.Start()
		defer observer.End()
		_, runErr := observer.Catalog.Run(t.Context(), run.ID)
		_, datasetErr := observer.Catalog.Upload(t.Context(), run.Dataset)
		if (runErr == nil) != (datasetErr == nil) || runErr == nil && (failure == nil || !slices.Equal(env.Keys(), whole)) {
			t.Fatalf("after %v, the run is %v and the dataset %v, with the keys %v", failure, runErr, datasetErr, env.Keys())
		}

		env.Advance(time.Hour)
		// Either command finishes it. If only the last reply was lost, there is no such dataset.
		if p.Requests.Count("")%2 == 1 && runErr != nil {
			_, err := deletion.Deleter{Catalog: observer.Catalog, Storage: observer.Storage, Home: t.TempDir()}.FinishDue(t.Context())
			check(t, err)
		} else if err := deleteDataset(t, env.Start(), "qa"); !errors.Is(err, fault.Missing) {
			check(t, err)
		}
		unfinished, err := observer.Catalog.UnfinishedDeletions(t.Context())
		if left := env.Keys(); err != nil || len(unfinished) > 0 || !slices.Equal(left, others) {
			t.Fatalf("after %v there are the keys %v, and the deletions %v, %v", failure, left, unfinished, err)
		}
		return happened()
	})
}

func TestALargeDeletionMayOutlastTheUsualTimeout(t *testing.T) {
	env := casetest.Embedded(t)
	upload := env.Upload(casetest.Rule(1), ref.DefaultLimits(), uuid.Nil)
	synctest.Test(t, func(t *testing.T) {
		c := env.OpenCatalog()
		defer c.Close()
		c.Intercept = func(_ string, finish func() error) error {
			time.Sleep(time.Minute)
			return finish()
		}
		unpublish := func(cases int) error {
			return c.Unpublish(t.Context(), []catalog.Deletion{{
				Kind: catalog.OfDataset, ID: upload.ID, Dataset: upload.ID, CaseCount: cases, Alias: upload.Alias, Binding: upload.Binding,
			}})
		}
		if err := unpublish(1); !errors.Is(err, fault.Timeout) {
			t.Errorf("a small deletion that took a minute gave %v", err)
		}
		check(t, unpublish(10_000_000))
	})
}

// after runs other just after the nth operation of p on its catalog. The result reports whether p had so many.
func after(p *casetest.Process, n int, other func(op string)) (happened func() bool) {
	var count atomic.Int64
	p.Catalog.Intercept = func(op string, finish func() error) error {
		err := finish()
		if int(count.Add(1)) == n {
			other(op)
		}
		return err
	}
	return func() bool { return int(count.Load()) >= n }
}

func TestUploadOfTheSameFileEndsWithAWholeDataset(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		prepared := env.Prepare(casetest.Rule(3), ref.DefaultLimits())
		upload := func(p *casetest.Process) catalog.Upload {
			defer p.End()
			u, err := prepared.Upload(t.Context(), ingest.Target{Catalog: p.Catalog, Storage: p.Storage, Alias: casetest.Alias, Naming: catalog.Naming{Name: "qa"}})
			check(t, err)
			return u
		}
		for n := 1; ; n++ {
			first, p := upload(env.Start()), env.Start()
			var last string
			happened := after(p, n, func(op string) {
				last = op
				check(t, deleteDataset(t, env.Start(), first.ID.String()))
			})
			second := upload(p)
			if !happened() {
				return
			}
			// Naming is the upload's last step: a deletion after it simply comes second.
			if last != "name dataset" {
				reader := env.Start()
				verdict, err := ingest.Verify(t.Context(), reader.Catalog, reader.Storage, second)
				reader.End()
				if err != nil || !verdict.Verified || second.ID == first.ID {
					t.Fatalf("deleted after %q: got %+v, %v", last, verdict, err)
				}
			}
		}
	})
}

func TestCreateGetsItsRunOrNothingIsLeftOfIt(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		for n := 1; ; n++ {
			entry, p := env.Upload(casetest.Rule(3), ref.DefaultLimits(), uuid.Nil), env.Start()
			var deleting error
			happened := after(p, n, func(string) { deleting = deleteDataset(t, env.Start(), entry.ID.String()) })
			_, creating := p.Create(t.Context(), casetest.Request(t, entry, ""))
			if !happened() {
				return
			}
			if creating != nil && !errors.Is(creating, fault.Missing) && !errors.Is(creating, catalog.ErrLost) {
				t.Fatalf("step %d: %v", n, creating)
			}
			if deleting != nil { // the run's writes may still arrive
				if !errors.Is(deleting, fault.Busy) {
					t.Fatalf("step %d: %v", n, deleting)
				}
				env.Advance(time.Hour)
				check(t, deleteDataset(t, env.Start(), entry.ID.String()))
			}
			if keys := env.Keys(); len(keys) > 0 {
				t.Fatalf("step %d left %v", n, keys)
			}
		}
	})
}

func TestRunThatWasNotShownIsNotDeleted(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		entry, p := env.Upload(casetest.Rule(3), ref.DefaultLimits(), uuid.Nil), env.Start()
		selection, err := deletion.Select(t.Context(), p.Catalog)
		check(t, errors.Join(err, selection.Dataset(t.Context(), entry.ID.String(), true)))
		run := env.Create(casetest.Request(t, entry, ""))
		if _, err := (deletion.Deleter{Catalog: p.Catalog, Storage: p.Storage}).Delete(t.Context(), selection); !errors.Is(err, fault.Conflict) {
			t.Fatalf("got %v", err)
		}
		env.Export(run.ID.String())
	})
}

// A reader that had found a run must not take its deletion for the end of its results.
func TestReadersOfADeletedRunFail(t *testing.T) {
	stream := casetest.Exported(t)
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		run, p, ctx := env.Import(stream), env.Start(), t.Context()
		upload, err := p.Catalog.Upload(ctx, run.Dataset)
		check(t, errors.Join(err, deleteDataset(t, env.Start(), "qa")))
		unfinished := run
		unfinished.Status = catalog.RunRunning
		for name, err := range map[string]error{
			"records":            p.Catalog.Records(ctx, run.ID, func(catalog.Recorded) error { return nil }),
			"chunks":             p.Catalog.Chunks(ctx, run.ID, func(catalog.Chunk) error { return nil }),
			"chunk states":       p.Catalog.ChunkStates(ctx, run.ID, func(catalog.ChunkState) error { return nil }),
			"chunk counts":       second(p.Catalog.CountChunks(ctx, run.ID)),
			"scorecard":          second(p.Catalog.Scorecard(ctx, run.ID)),
			"report":             second(p.Catalog.Report(ctx, run)),
			"provisional report": second(p.Catalog.Report(ctx, unfinished)),
			"verify":             second(ingest.Verify(ctx, p.Catalog, p.Storage, upload)),
		} {
			if !errors.Is(err, catalog.ErrDeleted) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

func second[T any](_ T, err error) error { return err }

func TestImportWaitsForADeletionOfItsKeys(t *testing.T) {
	stream := casetest.Exported(t)
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		env.Import(stream)
		p := env.Start()
		p.Requests.FailFrom(6, faulty.Reset)
		if err := deleteDataset(t, p, "qa"); !errors.Is(err, fault.Exhausted) {
			t.Fatalf("got %v", err)
		}
		if _, err := env.Start().Import(t.Context(), stream); !errors.Is(err, fault.Busy) {
			t.Fatalf("got %v", err)
		}
		check(t, deleteDataset(t, env.Start(), "qa"))
		env.Import(stream)
		env.Export("done")
	})
}

func TestOutputsThatMayStillArriveAreWaitedFor(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		entry, p := env.Upload(casetest.Rule(3), ref.DefaultLimits(), uuid.Nil), env.Start()
		run := env.Create(casetest.Request(t, entry, ""))
		late := ref.Describe(casetest.Alias, ref.ChunkOutputs, []byte("late"), func(ref.Digest) string { return "runs/late" })
		owner, err := p.Storage.Default()
		log := p.Catalog.OutputLog(run.ID)
		check(t, errors.Join(err, owner.Probe(t.Context(), "worker", log), log.RecordOutputs(t.Context(), []ref.Ref{late.Ref()})))

		held, _ := errors.AsType[*catalog.Held](deleteDataset(t, env.Start(), entry.ID.String()))
		if held == nil || !held.Quarantine {
			t.Fatalf("got %v", held)
		}
		check(t, owner.Create(t.Context(), late, entry.Limits))
		env.Advance(3 * time.Minute)
		check(t, deleteDataset(t, env.Start(), entry.ID.String()))
		if keys := env.Keys(); len(keys) > 0 {
			t.Errorf("left %v", keys)
		}
	})
}
