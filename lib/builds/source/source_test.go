package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// bench is a run whose retries hardly pause.
type bench struct {
	t     *testing.T
	ctx   context.Context
	store *store.Store
	run   *runlog.Run
	pools *limit.Pools

	finish func()
}

func newBench(t *testing.T, settings parallel.Limits) *bench {
	run, err := runlog.Create(runlog.Dirs{ID: "run", Logs: t.TempDir(), Work: t.TempDir()})
	check(t, err)
	st, err := store.Open(t.Context(), t.TempDir(), store.ReadWrite)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	b := &bench{t, t.Context(), st, run, limit.New(settings), sync.OnceFunc(func() { run.Finish(t.Context(), runlog.Event{}) })}
	t.Cleanup(b.finish)
	b.pools.Network.FirstPause = time.Microsecond
	return b
}

// fetch returns the path of the admitted object.
func (b *bench) fetch(origin recipe.Origin) (string, error) {
	ws, err := b.run.Open(runlog.Subject{Tag: "Source", Name: "test"})
	if err != nil {
		return "", err
	}
	defer ws.Close(b.ctx, runlog.Event{Status: runlog.Done}, disk.RemoveAll)
	got, err := Fetch(b.ctx, b.store, origin, ws, b.pools)
	if err != nil {
		return "", err
	}
	return b.store.Path(got.Hash)
}

func (b *bench) want(origin recipe.Origin, tree string) {
	b.t.Helper()
	staged, err := b.fetch(origin)
	check(b.t, err)
	if got := at.Describe(b.t, staged); got != tree {
		b.t.Errorf("got %.200s\nwant %.200s", got, tree)
	}
}

func (b *bench) wantFailure(origin recipe.Origin, kind fault.Kind, messages ...string) {
	b.t.Helper()
	staged, err := b.fetch(origin)
	if staged != "" || fault.KindOf(err) != kind || strings.Contains(fmt.Sprint(err), "s3cret") {
		b.t.Fatalf("got %q, %v (%s), want %s", staged, err, fault.KindOf(err), kind)
	}
	for _, message := range messages {
		if !strings.Contains(err.Error(), message) {
			b.t.Errorf("%q lacks %q", err, message)
		}
	}
}

// events ends the run and returns its log.
func (b *bench) events() string {
	b.finish()
	log, err := os.ReadFile(filepath.Join(b.run.Dirs().Logs, "events.jsonl"))
	check(b.t, err)
	return string(log)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPathIsCopiedNotLinked(t *testing.T) {
	b, dir := newBench(t, parallel.Limits{}), t.TempDir()
	check(t, errors.Join(
		os.MkdirAll(dir+"/src/empty", 0o755), os.WriteFile(dir+"/src/run", []byte("old"), 0o700),
		os.Symlink("nowhere", dir+"/src/link"), os.Symlink("src", dir+"/alias"),
	))
	b.want(&recipe.PathOrigin{Path: dir + "/src/run"}, "*=old")
	staged, err := b.fetch(&recipe.PathOrigin{Path: dir + "/alias"})
	check(t, errors.Join(err, os.WriteFile(dir+"/src/run", []byte("new"), 0)))
	if got := at.Describe(t, staged); got != "empty/ link->nowhere run*=old" {
		t.Errorf("got %s", got)
	}
}

func TestPathUnpacksWithoutStripping(t *testing.T) {
	b, file := newBench(t, parallel.Limits{}), filepath.Join(t.TempDir(), "a.tar")
	check(t, os.WriteFile(file, at.Tar(t, at.File("BZh/a", "1")), 0o644)) // a name like a format's magic
	b.want(&recipe.PathOrigin{Path: file, Unpack: true}, "BZh/ BZh/a=1")
}

func TestBadPaths(t *testing.T) {
	b, dir := newBench(t, parallel.Limits{}), t.TempDir()
	whole := at.Tar(t, at.File("a", "1"))
	check(t, errors.Join(
		syscall.Mkfifo(dir+"/pipe", 0o644), os.WriteFile(dir+"/empty", nil, 0o644),
		os.WriteFile(dir+"/cut", whole[:1024], 0o644), os.WriteFile(dir+"/gz", at.Gzip(t, whole), 0o644),
	))
	for _, name := range []string{"absent", "pipe"} {
		b.wantFailure(&recipe.PathOrigin{Path: dir + "/" + name}, fault.Build, name)
	}
	b.wantFailure(&recipe.PathOrigin{Path: dir}, fault.Build, "pipe")
	b.wantFailure(&recipe.PathOrigin{Path: b.store.Dir()}, fault.Build, "holds the store")
	for name, message := range map[string]string{
		"absent": "no such file", "pipe": "not a regular file", "empty": "truncated", "cut": "truncated", "gz": "uncompressed",
	} {
		b.wantFailure(&recipe.PathOrigin{Path: dir + "/" + name, Unpack: true}, fault.Build, name, message)
	}
}
