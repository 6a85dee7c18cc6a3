package provider

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/publisher"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/builds/runlog"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = repotest.Must

// consumer is a working store, and what one run's providers told its user.
type consumer struct {
	*repotest.Store
	*Set
	t   *testing.T
	ctx context.Context
	log *runlog.Run

	mu       sync.Mutex
	warnings []string
	counts   map[string]int64
}

func (c *consumer) Enabled(level observe.Level) bool { return level == observe.Warn }
func (c *consumer) Watch(*observe.Task)              {}

func (c *consumer) Message(_ observe.Level, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = append(c.warnings, text)
}

func (c *consumer) Count(name string, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name] += n
}

func newConsumer(t *testing.T, entries ...secondary.Entry) *consumer {
	t.Helper()
	c := &consumer{Store: repotest.NewStore(t), t: t, log: new(runlog.Run)}
	c.ctx = observe.With(t.Context(), c)
	t.Cleanup(func() { c.Close() })
	must(t, c.start(entries...))
	return c
}

// start begins another run on the same store.
func (c *consumer) start(entries ...secondary.Entry) (err error) {
	c.Close()
	c.warnings, c.counts = nil, map[string]int64{}
	pools := limit.New(parallel.Limits{})
	pools.Network.FirstPause = time.Microsecond
	c.Set, err = Open(c.ctx, c.Store.Store, secondary.Config{Providers: entries}, pools, c.log)
	return err
}

func (c *consumer) obtains(hash object.Hash, want bool) {
	c.t.Helper()
	got, err := c.Obtain(c.ctx, hash)
	must(c.t, err)
	complete, err := c.Complete(c.ctx, hash)
	c.Content()
	if got != want || complete != want || err != nil {
		c.t.Fatalf("obtained: %v, complete: %v (%v), want %v; warnings: %q", got, complete, err, want, c.warnings)
	}
}

// warned checks that there is one warning for each of words, holding them.
func (c *consumer) warned(words ...string) {
	c.t.Helper()
	if len(c.warnings) != len(words) {
		c.t.Fatalf("warnings %q, want %q", c.warnings, words)
	}
	for i, warning := range c.warnings {
		if !strings.Contains(warning, words[i]) {
			c.t.Errorf("warning %q, want %q", warning, words[i])
		}
	}
}

func (c *consumer) holdsNothing() {
	c.t.Helper()
	if objects, files := c.Content(); len(objects)+len(files) > 0 {
		c.t.Fatalf("admitted %v and %v", objects, files)
	}
}

func failed(t *testing.T, err error, kind fault.Kind, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error()+fault.HintOf(err), words) {
		t.Fatalf("got %v, want %s and %q", err, kind, words)
	}
}

func localContent(name string, from *repotest.Store, transfer secondary.Transfer) secondary.Entry {
	return secondary.Entry{Name: name, Capability: secondary.Content, Backend: secondary.Backend{Kind: secondary.Local, Store: from.Dir(), Transfer: &transfer}}
}

func localMappings(name string, from *repotest.Store) secondary.Entry {
	return secondary.Entry{Name: name, Capability: secondary.Mappings, Backend: secondary.Backend{Kind: secondary.Local, Store: from.Dir()}}
}

// both is a remote provider of mappings and, second, of content.
func both(t *testing.T, masterURL string, caBundle *string) []secondary.Entry {
	backend := secondary.Backend{Kind: secondary.Remote, MasterURL: masterURL, TrustedKeys: []string{repotest.KeyFile(t)}, CABundle: caBundle}
	return []secondary.Entry{{Name: "cache", Capability: secondary.Mappings, Backend: backend}, {Name: "cache", Capability: secondary.Content, Backend: backend}}
}

func served(t *testing.T, s *repotest.Server) []secondary.Entry {
	return both(t, s.Master.String(), &s.CABundle)
}

func onDisk(t *testing.T, r *repotest.Repository) []secondary.Entry {
	return both(t, r.URL().String(), nil)
}

// push publishes a whole store.
func push(t *testing.T, from *repotest.Store, to *repotest.Repository) {
	t.Helper()
	r, err := publisher.Open(publisher.Options{Repository: to.Dir, Keys: repotest.Keys()})
	must(t, err)
	prepared, err := r.Prepare(t.Context(), from.Store, publisher.Plan{Selection: publisher.Selection{All: true}, Action: repoformat.Append, Retention: time.Hour})
	must(t, err)
	_, err = r.Publish(t.Context(), prepared.Candidate, repotest.Key(), func(*repoformat.Payload, repoformat.Change) error { return nil })
	must(t, err)
}

// published returns a served repository of one fs-tree, named "tree", of that many files.
func published(t *testing.T, files int) (*repotest.Store, *repotest.Repository, *repotest.Server, object.Hash) {
	from, repo := repotest.NewStore(t), repotest.Empty(t)
	tree := from.AddTree("tree", repotest.Files(files))
	push(t, from, repo)
	return from, repo, repo.Serve(), tree
}

// needOwners skips unless this process can give files other owners.
func needOwners(t *testing.T) {
	if _, _, err := idmap.ToDisk(1000, 100); err != nil {
		t.Skipf("the sample has files of several owners: %v", err)
	}
}
