package plan_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"bobr/lib/blob"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

func oneAtATime(o *blob.Options) { o.Concurrency = 1 }

// crash makes a process fail from its nth step of some kind, and reports whether it has got that far.
type crash func(p *casetest.Process, n int) (happened func() bool)

func catalogCrash(loseReply bool) crash {
	return func(p *casetest.Process, n int) func() bool {
		return casetest.Outage{At: n, LoseReply: loseReply, Lasting: true}.Apply(p.Catalog)
	}
}

func storageCrash(how faulty.Fault) crash {
	return func(p *casetest.Process, n int) func() bool {
		p.Requests.Plan(func(r faulty.Request) faulty.Fault {
			switch {
			case r.N < n:
				return faulty.None
			case r.N == n:
				return how
			}
			return faulty.Reset
		})
		return func() bool { return p.Requests.Count("") >= n }
	}
}

// Each interruption is followed by one of the two ways out, in turn; a soak takes both at every point.
func TestCreationIsInterruptedAtEveryStep(t *testing.T) {
	for name, crash := range map[string]crash{
		"transaction fails": catalogCrash(false), "transaction's reply is lost": catalogCrash(true),
		"request fails": storageCrash(faulty.Reset), "request's reply is lost": storageCrash(faulty.LoseReply),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				request, want := upload(t, env, "250", "profile.json")
				s := &sweep{t, env, env.OpenCatalog(), request, want}
				points := 0
				for n := 1; ; n++ {
					ways := []func(){s.resume, s.abandon}
					if !testkit.Soak() {
						ways = ways[(n+len(name))%2:][:1]
					}
					for _, way := range ways {
						if !s.interrupt(crash, n) {
							t.Logf("%d points", points)
							if points < 10 {
								t.Error("too few steps were found")
							}
							return
						}
						way()
						s.forget()
						points++
					}
				}
			})
		})
	}
}

type sweep struct {
	*testing.T
	env     *casetest.Env
	catalog *catalog.Catalog
	request plan.Request
	want    vector
}

func (s *sweep) interrupt(crash crash, n int) bool {
	p := s.env.Start(oneAtATime)
	happened := crash(p, n)
	_, err := p.Create(s.Context(), s.request)
	if !happened() {
		check(s.T, err)
		return false
	}
	if err != nil && !fault.KindOf(err).Temporary() {
		s.Fatalf("step %d: %v is not temporary", n, err)
	}
	if run, found := s.run(); found && run.Status != catalog.RunPending {
		claimed, err := s.catalog.Worker(run, catalog.DefaultTerms()).Claim(s.Context(), 1, catalog.FromAnyone)
		check(s.T, err)
		if run.Status != catalog.RunCreating || len(claimed) > 0 {
			s.Fatalf("step %d: the run is %s, and %d chunks could be claimed", n, run.Status, len(claimed))
		}
	}
	s.env.Advance(10 * time.Minute)
	return true
}

func (s *sweep) run() (catalog.Run, bool) {
	run, err := s.catalog.Run(s.Context(), s.request.RunID.UUID)
	if !errors.Is(err, fault.Missing) {
		check(s.T, err)
	}
	return run, err == nil
}

func (s *sweep) resume() {
	acknowledged := map[string]bool{}
	for key := range s.want.Objects {
		var count int
		check(s.T, s.env.SQL().QueryRow(`SELECT count(*) FROM run_plan_objects WHERE acknowledged AND object_key = $1`, key).Scan(&count))
		acknowledged[key] = count > 0
	}
	p := s.env.Start()
	run, err := p.Create(s.Context(), s.request)
	check(s.T, err)
	if run.Status != catalog.RunPending || *run.Manifest != s.want.Plan.Manifest {
		s.Fatalf("resumed as %+v", run)
	}
	for _, r := range p.Requests.Requests() {
		if r.Method == "LIST" || r.Method == "PUT" && acknowledged[r.Key] {
			s.Errorf("the resume sent %+v", r)
		}
	}
	counts, err := s.catalog.CountChunks(s.Context(), run.ID)
	check(s.T, err)
	if counts[catalog.ChunkPending] != run.ChunkCount {
		s.Errorf("the chunks are %v", counts)
	}
	s.wantKeys(true)
}

func (s *sweep) abandon() {
	run, found := s.run()
	if found {
		p := s.env.Start()
		defer p.End()
		cancelled, err := p.Catalog.CancelRun(s.Context(), run.ID)
		check(s.T, err)
		_, err = plan.Cleanup(s.Context(), p.Catalog, p.Storage, cancelled, 0)
		wantError(s.T, err, fault.Busy, "quarantine")
		s.env.Advance(10 * time.Minute)
		cleaned, err := plan.Cleanup(s.Context(), p.Catalog, p.Storage, cancelled, 0)
		check(s.T, err)
		if !cleaned.Complete {
			s.Error("the cleanup is not complete")
		}
		_, err = plan.Create(s.Context(), p.Catalog, p.Storage, s.request)
		wantError(s.T, err, fault.Conflict, "cannot be reopened")
	}
	s.wantKeys(run.Manifest != nil)
}

// wantKeys requires exactly the dataset's objects, and those of the plan if it was published.
func (s *sweep) wantKeys(published bool) {
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(s.want.Objects)), func(key string) bool {
		return !published && strings.HasPrefix(key, "runs/")
	})
	if got := s.env.Keys(); !slices.Equal(got, want) {
		s.Fatalf("the storage holds\n%q\nwant\n%q", got, want)
	}
}

// forget takes the run away, so that the next point can use its id.
func (s *sweep) forget() {
	script := ""
	for _, table := range []string{"run_chunk_settlements", "run_chunks", "run_plan_shards", "run_outputs", "run_plan_objects", "run_plans", "runs"} {
		script += fmt.Sprintf("DELETE FROM %s;", table)
	}
	_, err := s.env.SQL().Exec(script)
	check(s.T, errors.Join(err, os.RemoveAll(s.env.Path("runs"))))
}
