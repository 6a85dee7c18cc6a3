package publisher

import (
	"errors"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

var must = repotest.Must

// site is a repository in a directory, with a clock and faults that the test controls.
type site struct {
	*repotest.Repository
	t      *testing.T
	opts   Options
	faults faulty.Injector
	later  time.Duration
}

func newSite(t *testing.T) *site { return siteOf(t, repotest.Empty(t)) }

func siteOf(t *testing.T, r *repotest.Repository) *site {
	return &site{Repository: r, t: t, opts: Options{Repository: r.Dir, Keys: repotest.Keys()}}
}

// command stands for one run of the program.
func (s *site) command() *Repository {
	r, err := Open(s.opts)
	must(s.t, err)
	r.store = s.faults.Wrap(r.store)
	r.at, r.network.FirstPause = reader.InStore(r.at.URL, r.store), time.Microsecond
	r.now = func() time.Time { return time.Now().Add(s.later) }
	return r
}

func appending(names ...string) Plan {
	return Plan{Selection: Selection{Names: names}, Action: repoformat.Append, Retention: time.Hour}
}

func (s *site) prepare(from *repotest.Store, plan Plan) Preparation {
	s.t.Helper()
	prepared, err := s.command().Prepare(s.t.Context(), from.Store, plan)
	must(s.t, err)
	return prepared
}

func (s *site) publish(prepared Preparation) error {
	_, err := s.command().Publish(s.t.Context(), prepared.Candidate, repotest.Key(), func(*repoformat.Payload, repoformat.Change) error { return nil })
	return err
}

func (s *site) push(from *repotest.Store, plan Plan) Preparation {
	s.t.Helper()
	prepared := s.prepare(from, plan)
	must(s.t, s.publish(prepared))
	return prepared
}

func (s *site) collect(minAge time.Duration) Collection {
	s.t.Helper()
	result, err := s.command().Collect(s.t.Context(), minAge, false)
	must(s.t, err)
	return result
}

// whole fails unless every key that the master names is there.
func (s *site) whole() Status {
	s.t.Helper()
	s.faults.Plan(nil)
	status, err := s.command().Status(s.t.Context(), true)
	must(s.t, err)
	return status
}

func (s *site) active() contents {
	s.t.Helper()
	state, err := s.command().read(s.t.Context())
	must(s.t, err)
	c, err := loadContents(s.t.Context(), state.Metadata, state.master.Active())
	must(s.t, err)
	return c
}

func failed(t *testing.T, err error, kind fault.Kind, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error()+fault.HintOf(err), words) {
		t.Fatalf("got %v, want %s and %q", err, kind, words)
	}
}
