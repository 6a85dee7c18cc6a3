package ingest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

// interruption arranges for step n of a process to fail, and returns a way to ask whether it did.
type interruption func(p *process, n int) (happened func() bool)

func atRequest(how faulty.Fault) interruption {
	return func(p *process, n int) func() bool {
		p.failFrom(n, how)
		return func() bool { return p.requests.Count("") >= n }
	}
}

func atOperation(outage casetest.Outage) interruption {
	return func(p *process, n int) func() bool {
		outage := outage
		outage.At = n
		return outage.Apply(p.Catalog)
	}
}

// TestInterruptionAtEveryStep stops an upload at each object request and each
// SQL operation in turn, and then both abandons and finishes it.
func TestInterruptionAtEveryStep(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt interruption
		steps     int // of the large upload, roughly
	}{
		"request fails":                    {atRequest(faulty.Reset), 600},
		"request loses its reply":          {atRequest(faulty.LoseReply), 600},
		"transaction fails":                {atOperation(casetest.Outage{}), 14},
		"transaction loses its reply":      {atOperation(casetest.Outage{LoseReply: true}), 14},
		"process dies before a commit":     {atOperation(casetest.Outage{Lasting: true}), 14},
		"process dies just after a commit": {atOperation(casetest.Outage{LoseReply: true, Lasting: true}), 14},
	} {
		t.Run(name, func(t *testing.T) {
			casetest.EachOpener(t, func(t *testing.T, open func(testing.TB) *casetest.Env) {
				begin := func(t *testing.T) *sweep {
					env := open(t)
					return &sweep{t: t, env: env, interrupt: c.interrupt, catalog: env.OpenCatalog(), reference: casetest.Embedded(t)}
				}
				s, n := begin(t), 1
				for s.at(7, n) {
					n++
				}
				t.Logf("%d points", n-1)
				if n < 8 {
					t.Fatal("too few steps were found")
				}
				// This one has several groups in flight, and requests that are all of a kind.
				const large, soakPoints = 400, 30
				if !testkit.Soak() {
					s.at(large, c.steps/3+rand.New(rand.NewPCG(1, uint64(len(name)))).IntN(c.steps/3))
					return
				}
				for n := 1; n <= c.steps; n += max(1, c.steps/soakPoints) {
					t.Run(fmt.Sprint("step ", n), func(t *testing.T) { begin(t).at(large, n) })
				}
			})
		})
	}
}

type sweep struct {
	t              *testing.T
	env, reference *casetest.Env
	interrupt      interruption
	catalog        *catalog.Catalog
	published      []string // the keys of every dataset so far
}

// at tries both endings of an upload that stops at step n, and reports whether it has so many steps.
func (s *sweep) at(cases, n int) bool {
	text := variant(cases, fmt.Sprint("abandoned ", n))
	upload, happened := s.stop(text, n)
	if upload.Status.Unfinished() {
		s.abandon(upload)
	}
	s.checkKeys(n)

	text = variant(cases, fmt.Sprint("finished ", n))
	if upload, _ = s.stop(text, n); upload.Status != catalog.Finalized {
		s.finish(text, upload)
	}
	s.checkKeys(n)
	return happened
}

// stop runs an upload into the interruption, and returns its state, if it has any.
func (s *sweep) stop(text []byte, n int) (upload catalog.Upload, happened bool) {
	s.t.Helper()
	prepared, p := s.env.Prepare(text, smallLimits()), start(s.env)
	defer prepared.Close()
	asked := s.interrupt(p, n)
	_, err := p.upload(s.t.Context(), prepared)
	happened = asked()
	if err != nil && (!happened || !fault.KindOf(err).Temporary()) {
		s.t.Fatalf("step %d: %v", n, err)
	}
	uploads := listUploads(s.t, s.catalog)
	if i := slices.IndexFunc(uploads, func(u catalog.Upload) bool { return u.Equal(prepared.Identity) }); i >= 0 {
		upload = uploads[i]
	}
	_, unreadable := s.catalog.Resolve(s.t.Context(), prepared.Identity.VersionID.String())
	if upload.Status == catalog.Finalized {
		s.expect(text, upload.Entry)
	} else if err == nil || unreadable == nil {
		s.t.Fatalf("step %d: an upload that is %q returned %v and resolves with %v", n, upload.Status, err, unreadable)
	}
	return upload, happened
}

func (s *sweep) abandon(upload catalog.Upload) {
	must(s.catalog.AbortUpload(s.t.Context(), upload.ID))
	s.env.Advance(8 * time.Minute)
	if cleaned := must(ingest.Cleanup(s.t.Context(), s.catalog, s.env.OpenStorage(), upload.ID, 0)); !cleaned.Complete {
		s.t.Fatalf("cleanup gave %+v", cleaned)
	}
}

func (s *sweep) finish(text []byte, stopped catalog.Upload) {
	s.env.Advance(6 * time.Minute)
	p := start(s.env)
	upload := must(p.upload(s.t.Context(), s.env.Prepare(text, smallLimits())))
	if stopped.Status != "" && upload.ID != stopped.ID {
		s.t.Fatalf("upload %s was not adopted", stopped.ID)
	}
	for _, request := range p.requests.Requests() {
		var start, end int
		_, key, _ := strings.Cut(request.Key, "/batch/0/")
		if _, err := fmt.Sscanf(key, "%d-%d/", &start, &end); err == nil && request.Method == "PUT" && start < stopped.CaseCursor {
			s.t.Errorf("%s was acknowledged, and sent again", request.Key)
		}
	}
	s.expect(text, upload.Entry)
}

// expect requires that entry is what an undisturbed upload publishes.
func (s *sweep) expect(text []byte, entry catalog.Entry) {
	if want := s.reference.Upload(text, smallLimits(), entry.ID); entry.Manifest != want.Manifest {
		s.t.Fatalf("published %v, want %v", entry.Manifest, want.Manifest)
	}
	must(cat(s.t.Context(), s.env.OpenStorage(), entry))
	s.published = s.reference.Keys()
}

func (s *sweep) checkKeys(n int) {
	s.t.Helper()
	if diff := cmp.Diff(s.published, s.env.Keys(), cmpopts.EquateEmpty()); diff != "" {
		s.t.Fatalf("step %d left other keys than the published ones:\n%s", n, diff)
	}
}
