package plan_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

func runs(t *testing.T, env *casetest.Env) (all []catalog.Run) {
	t.Helper()
	check(t, env.OpenCatalog().Runs(t.Context(), func(run catalog.Run) error {
		all = append(all, run)
		return nil
	}))
	return all
}

func keyWith(env *casetest.Env, part string) string {
	keys := env.Keys()
	return keys[slices.IndexFunc(keys, func(key string) bool { return strings.Contains(key, part) })]
}

func TestProfileThatDoesNotFitWritesNothing(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250", "profile.json")
		before, text := env.Keys(), string(request.Profile.Source)
		for _, c := range [][3]string{
			{`"task_type":"generation"`, `"task_type":"other"`, "case 00000000-0000-4000-9000-000000000001 (ordinal 1): no group applies"},
			{`"tags_all":["smoke"]`, `"tags_all":["smok"]`, `gate "judge.smoke" selects no case`},
			{`"limit":3`, `"limit":4`, `(ordinal 0): group "smoke" defines binding "label" differently`},
		} {
			var err error
			request.Profile, err = profile.Parse(canon.Value(strings.Replace(text, c[0], c[1], 1)))
			check(t, err)
			_, err = env.Start().Create(t.Context(), request)
			wantError(t, err, fault.Invalid, c[2])
		}
		if !slices.Equal(env.Keys(), before) || len(runs(t, env)) > 0 {
			t.Error("something was written")
		}
	})
}

// A different selection is a different plan.
func TestRunIDKeepsItsRequest(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250", "profile.json")
		first := env.Create(request)
		if again := env.Create(request); again.ID != first.ID || again.CreatedAt != first.CreatedAt {
			t.Errorf("a repeat gave %+v", again)
		}
		for what, change := range map[string]func(*plan.Request){
			"dataset":    func(r *plan.Request) { r.Dataset = env.Upload(casetest.Rule(249), ref.DefaultLimits(), uuid.Nil) },
			"profile":    func(r *plan.Request) { r.Profile = casetest.Request(t, r.Dataset, "").Profile },
			"name, meta": func(r *plan.Request) { r.ChunkSize = 10 },
		} {
			other := request
			change(&other)
			_, err := env.Start().Create(t.Context(), other)
			wantError(t, err, fault.Invalid, "begun with another "+what)
		}
	})
}

func TestSameRequestFinishesTheRunOfADeadProcess(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250", "profile.json")
		request.RunID = uuid.NullUUID{}
		dying := env.Start()
		casetest.Outage{At: 4, Lasting: true}.Apply(dying.Catalog)
		_, err := dying.Create(t.Context(), request)
		begun := runs(t, env)[0]
		wantError(t, err, fault.Transient, begun.ID.String())

		if env.Bucket != nil { // only the embedded catalog can be sure that the holder is dead
			request.Continue = true
			_, err := env.Start().Create(t.Context(), request)
			wantError(t, err, fault.Busy, "until "+begun.LeasedUntil.String())
			request.Continue, request.Wait = false, true
			env.Advance(5 * time.Minute)
		}
		if run := env.Create(request); run.ID != begun.ID || run.Status != catalog.RunPending {
			t.Errorf("got %+v, want %s finished", run, begun.ID)
		}
		request.Continue = true
		if env.Create(request).ID != begun.ID {
			t.Error("Continue began another run")
		}
		request.Continue = false
		if env.Create(request).ID == begun.ID {
			t.Error("a finished creation was adopted")
		}
	})
}

func TestProcessesThatContinueAtOnceShareOneRun(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250", "profile.json")
		request.RunID, request.Continue, request.Wait = uuid.NullUUID{}, true, true
		processes := []*casetest.Process{env.Start(), env.Start(), env.Start(), env.Start()}
		created, errs := make([]catalog.Run, len(processes)), make([]error, len(processes))
		var creating sync.WaitGroup
		for i, process := range processes {
			creating.Go(func() { created[i], errs[i] = process.Create(t.Context(), request) })
		}
		creating.Wait()
		check(t, errors.Join(errs...))
		all := runs(t, env)
		if len(all) != 1 || slices.ContainsFunc(created, func(run catalog.Run) bool { return run.ID != all[0].ID }) {
			t.Errorf("%d runs were created", len(all))
		}
	})
}

// pause starts a creation and returns once it waits in its first write of a plan's object.
func pause(t *testing.T, env *casetest.Env, request plan.Request) (wake func() error) {
	p, paused, woken, done := env.Start(), make(chan struct{}), make(chan struct{}), make(chan error)
	arrive := sync.OnceFunc(func() { close(paused) })
	p.Requests.Plan(func(r faulty.Request) faulty.Fault {
		if r.Method == "PUT" && strings.HasPrefix(r.Key, "runs/") {
			arrive()
			<-woken
		}
		return faulty.None
	})
	go func() {
		_, err := p.Create(t.Context(), request)
		done <- err
	}()
	<-paused
	return func() error {
		close(woken)
		return <-done
	}
}

func TestPausedCreatorChangesNothingAfterLosingItsLease(t *testing.T) {
	for name, takeOver := range map[string]func(*testing.T, *casetest.Env, plan.Request){
		"to another creator": func(t *testing.T, env *casetest.Env, request plan.Request) {
			_, err := env.Start().Create(t.Context(), request)
			wantError(t, err, fault.Busy, "holds its lease")
			env.Advance(6 * time.Minute)
			env.Create(request)
		},
		"to a cancellation": func(t *testing.T, env *casetest.Env, request plan.Request) {
			_, err := env.OpenCatalog().CancelRun(t.Context(), request.RunID.UUID)
			check(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				request, _ := upload(t, env, "250", "profile.json")
				wake := pause(t, env, request)
				takeOver(t, env, request)
				before := canon.MustMarshal(runs(t, env))
				if err := wake(); !errors.Is(err, catalog.ErrLost) {
					t.Errorf("the sleeper ended with %v", err)
				}
				if after := canon.MustMarshal(runs(t, env)); !slices.Equal(before, after) {
					t.Errorf("%s\nbecame\n%s", before, after)
				}
			})
		})
	}
}

func TestLiveCreationIsNotAdopted(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250", "profile.json")
		request.RunID = uuid.NullUUID{}
		wake := pause(t, env, request)
		env.Create(request)
		check(t, wake())
		if len(runs(t, env)) != 2 {
			t.Error("two creations did not make two runs")
		}
	})
}

func TestDamagedPlanNeverActivates(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request, _ := upload(t, env, "250-small", "profile.json")
		request.PrepareOnly = true
		p := env.Start()
		for _, part := range []string{"/manifest/", "/configuration/", "/index/", "/chunks/", "/gates/0/131-134", "a chunk's row"} {
			request.RunID.UUID = uuid.New()
			run := env.Create(request)
			if part[0] == '/' {
				env.Alter(keyWith(env, run.ID.String()+part))
			} else {
				_, err := env.SQL().Exec(`INSERT INTO run_chunks (run_id, chunk_index, chunk_id, run_shard, ordinal_start, ordinal_end)
					VALUES ($1, 1, $2, 1, 100, 199)`, run.ID, run.Layout().Place(1).ID)
				check(t, err)
			}
			_, err := plan.Activate(t.Context(), p.Catalog, p.Storage, run)
			wantError(t, err, fault.Corrupt, "")
			run, err = p.Catalog.Run(t.Context(), run.ID)
			check(t, err)
			if run.Status != catalog.RunFailed || run.LastError == nil {
				t.Errorf("%s: the run is %s", part, run.Status)
			}
		}
	})
}

func TestChunkTooLargeToKeepIsReadAgain(t *testing.T) {
	env := casetest.Embedded(t)
	limits := ref.DefaultLimits()
	limits.Batch.MaxBytes, limits.ResidentBatchBytes, limits.ResidentBatches = 4096, 8192, 2
	run := env.Create(casetest.Request(t, env.Upload(casetest.Rule(250), limits, uuid.Nil), ""))
	process := env.Start()
	p, err := plan.Open(t.Context(), process.Catalog, process.Storage, run)
	check(t, err)
	chunk, err := p.Read(t.Context(), run.Layout().Place(1))
	check(t, err)
	process.Requests.Plan(nil)
	next := 10
	check(t, chunk.Sources(t.Context(), 10, 90, func(i int, source canon.Value) error {
		if i != next || source.Get("id").Text() != chunk.Sheet.Key(i).ID.String() {
			t.Errorf("case %d is %s", i, source)
		}
		next++
		return nil
	}))
	if next != 90 || process.Requests.Count("GET") == 0 {
		t.Errorf("the cases ended at %d, after %d requests", next, process.Requests.Count("GET"))
	}
}
