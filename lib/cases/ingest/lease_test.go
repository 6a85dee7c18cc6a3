package ingest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/publish"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

// pause starts an upload that stands still at its first batch. wake lets it run to its end.
func pause(ctx context.Context, env *casetest.Env, prepared *ingest.Prepared, id uuid.UUID) (wake func() error) {
	p, paused, woken, ended := start(env, oneAtATime).under(id), make(chan struct{}), make(chan struct{}), make(chan error, 1)
	announce := sync.OnceFunc(func() { close(paused) })
	p.requests.Plan(func(r faulty.Request) faulty.Fault {
		if strings.Contains(r.Key, "/batch/") {
			announce()
			<-woken
		}
		return faulty.None
	})
	go func() {
		_, err := p.upload(ctx, prepared)
		announce()
		ended <- err
	}()
	<-paused
	return func() error { close(woken); return <-ended }
}

func TestPausedPublisherChangesNothingAfterATakeover(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		prepared, id := env.Prepare(casetest.Rule(7), smallLimits()), uuid.New()
		wake := pause(t.Context(), env, prepared, id)

		_, err := start(env).under(id).upload(t.Context(), prepared)
		if held := wantHeld(t, err); !held.Present || !strings.Contains(err.Error(), held.Until.String()) {
			t.Errorf("a live lease gave: %v", err)
		}
		env.Advance(301 * time.Second)
		must(start(env).under(id).upload(t.Context(), prepared))
		c := env.OpenCatalog()
		uploads, keys := listUploads(t, c), env.Keys()

		if err := wake(); !errors.Is(err, catalog.ErrLost) {
			t.Fatalf("the sleeper ended with %v", err)
		}
		if diff := cmp.Diff(uploads, listUploads(t, c)) + cmp.Diff(keys, env.Keys()); diff != "" {
			t.Fatalf("the sleeper changed something:\n%s", diff)
		}
	})
}

func TestPausedPublisherCannotPublishWithoutItsLease(t *testing.T) {
	for name, end := range map[string]func(*casetest.Env, *catalog.Catalog, uuid.UUID){
		"lapsed":  func(env *casetest.Env, _ *catalog.Catalog, _ uuid.UUID) { env.Advance(301 * time.Second) },
		"aborted": func(_ *casetest.Env, c *catalog.Catalog, id uuid.UUID) { must(c.AbortUpload(context.Background(), id)) },
	} {
		t.Run(name, func(t *testing.T) {
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				c, id := env.OpenCatalog(), uuid.New()
				wake := pause(t.Context(), env, env.Prepare(casetest.Rule(7), smallLimits()), id)
				end(env, c, id)
				if err := wake(); !errors.Is(err, catalog.ErrLost) {
					t.Fatalf("the sleeper ended with %v", err)
				}
				if upload := must(c.Upload(t.Context(), id)); upload.Status == catalog.Finalized || upload.CaseCursor != 0 {
					t.Fatalf("the sleeper left %+v", upload)
				}
				// What it stored late was recorded beforehand, so cleanup finds it.
				must(c.AbortUpload(t.Context(), id))
				env.Advance(8 * time.Minute)
				must(ingest.Cleanup(t.Context(), c, env.OpenStorage(), id, 0))
				if keys := env.Keys(); len(keys) > 0 {
					t.Fatalf("cleanup left %v", keys)
				}
			})
		})
	}
}

func TestLiveUploadIsCopiedOrAwaited(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		prepared, id := env.Prepare(casetest.Rule(7), smallLimits()), uuid.New()
		wake := pause(t.Context(), env, prepared, id)

		waiter, refused, result := start(env), make(chan struct{}), make(chan catalog.Upload, 1)
		looks := 0
		waiter.Wait, waiter.Catalog.Intercept = true, func(op string, finish func() error) error {
			if op == "find equal uploads" {
				looks++
				if looks == 2 {
					close(refused)
				}
			}
			return finish()
		}
		go func() { result <- must(waiter.upload(t.Context(), prepared)) }()
		<-refused
		if err := wake(); err != nil {
			t.Fatal(err)
		}
		if upload := <-result; upload.ID != id {
			t.Errorf("waiting gave upload %s, want %s", upload.ID, id)
		}

		prepared, id = env.Prepare(casetest.Rule(8), smallLimits()), uuid.New()
		wake = pause(t.Context(), env, prepared, id)
		if upload := must(start(env).upload(t.Context(), prepared)); upload.ID == id {
			t.Error("a leased upload was adopted")
		}
		if err := wake(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestCancelledUploadReleasesItsLease(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		prepared, id := env.Prepare(casetest.Rule(7), smallLimits()), uuid.New()
		ctx, cancel := context.WithCancel(t.Context())
		wake := pause(ctx, env, prepared, id)
		cancel()
		wantKind(t, wake(), fault.Cancelled)
		if upload := must(start(env).upload(t.Context(), prepared)); upload.ID != id {
			t.Fatalf("upload %s was not adopted", id)
		}
	})
}

func TestCleanupGoesOnPastItsFirstPage(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		ctx, c := t.Context(), env.OpenCatalog()
		id := interrupted(t, env, env.Prepare(casetest.Rule(8), smallLimits()))
		upload := must(c.Upload(ctx, id))
		lease := must(c.ClaimUpload(ctx, id, upload.Content, catalog.Creation{}))
		home := datasetformat.Home{Alias: casetest.Alias, Prefix: "uploads/" + id.String()}
		recorded := make([]catalog.Object, publish.MaxCleanupLimit)
		for i := range recorded {
			slot := datasetformat.Slot{Kind: datasetformat.KindBatch, Range: datasetformat.Range{Start: 100 + i, End: 101 + i}}
			recorded[i] = catalog.Object{Slot: slot, Ref: home.Ref(slot, ref.CaseBatch, ref.Digest{}, 1)}
		}
		if err := lease.Checkpoint(ctx, nil, recorded); err != nil {
			t.Fatal(err)
		}
		lease.Release(ctx)
		must(c.AbortUpload(ctx, id))
		env.Advance(time.Hour)
		if done := must(ingest.Cleanup(ctx, c, env.OpenStorage(), id, 0)); !done.Complete || done.Removed <= len(recorded) || len(env.Keys()) > 0 {
			t.Errorf("got %+v, with %q left", done, env.Keys())
		}
	})
}

// Only its recorded keys go; published objects, live uploads and strangers stay.
func TestCleanupTakesOnlyTheAbandonedUpload(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		ctx, c, storage := t.Context(), env.OpenCatalog(), env.OpenStorage()
		published := env.Upload(casetest.Rule(7), smallLimits(), uuid.Nil)
		live := interrupted(t, env, env.Prepare(casetest.Rule(8), smallLimits()))
		kept := env.Keys()
		id := interrupted(t, env, env.Prepare(casetest.Rule(9), smallLimits()))
		stranger := "uploads/" + id.String() + "/batch/0/stranger"
		writeFile(t, env.Path(stranger), "not recorded")
		kept = append(kept, stranger)
		slices.Sort(kept)

		_, err := c.AbortUpload(ctx, published.ID)
		wantKind(t, err, fault.Conflict)
		for _, other := range []uuid.UUID{published.ID, live, id} {
			_, err = ingest.Cleanup(ctx, c, storage, other, 0)
			wantKind(t, err, fault.Conflict)
		}
		aborted := must(c.AbortUpload(ctx, id))
		if diff := cmp.Diff(aborted, must(c.AbortUpload(ctx, id))); diff != "" {
			t.Errorf("a second abort changed:\n%s", diff)
		}
		_, err = ingest.Cleanup(ctx, c, storage, id, 0)
		if held := wantHeld(t, err); !held.Quarantine || held.Until != aborted.CleanupAfter || len(must(c.DueUploads(ctx))) > 0 {
			t.Fatalf("in quarantine: %v", err)
		}
		env.Advance(121 * time.Second)
		if first := must(ingest.Cleanup(ctx, c, storage, id, 2)); first.Removed != 2 || first.Complete {
			t.Errorf("with a limit of 2: %+v", first)
		}
		_, err = ingest.Cleanup(ctx, c, start(env).failFrom(6, faulty.Reset).Storage, id, 0)
		wantKind(t, err, fault.Exhausted)
		for range 2 {
			if rest := must(ingest.Cleanup(ctx, c, storage, id, 0)); !rest.Complete {
				t.Errorf("without a limit: %+v", rest)
			}
		}
		if diff := cmp.Diff(kept, env.Keys()); diff != "" || must(c.Upload(ctx, id)).CleanedAt == 0 {
			t.Fatalf("after cleanup:\n%s", diff)
		}
	})
}

func TestQuarantineStartsWhereTheLeaseEnds(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		c, id := env.OpenCatalog(), uuid.New()
		wake := pause(t.Context(), env, env.Prepare(casetest.Rule(7), smallLimits()), id)
		leased := must(c.Upload(t.Context(), id)).LeasedUntil
		if aborted := must(c.AbortUpload(t.Context(), id)); aborted.CleanupAfter != leased+120_000 || aborted.LeasedUntil != 0 {
			t.Errorf("leased until %v, then %+v", leased, aborted)
		}
		wantKind(t, wake(), fault.Busy)
	})
}

func TestUntouchedUploadExpires(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		c, prepared := env.OpenCatalog(), env.Prepare(casetest.Rule(7), smallLimits())
		env.Upload(casetest.Rule(3), smallLimits(), uuid.Nil)
		old := interrupted(t, env, prepared)
		env.Advance(6 * 24 * time.Hour)
		interrupted(t, env, env.Prepare(casetest.Rule(8), smallLimits()))
		env.Advance(25 * time.Hour)

		_, err := start(env).under(old).upload(t.Context(), prepared)
		wantKind(t, err, fault.Conflict)
		var expired []catalog.Upload
		if err := ingest.Expire(t.Context(), c, func(u catalog.Upload) error { expired = append(expired, u); return nil }); err != nil {
			t.Fatal(err)
		}
		if len(expired) != 1 || expired[0].ID != old || expired[0].Status != catalog.Expired {
			t.Fatalf("expired %+v, want only %s", expired, old)
		}
		if fresh := must(start(env).upload(t.Context(), prepared)); fresh.ID == old {
			t.Fatal("an expired upload was adopted")
		}
	})
}
