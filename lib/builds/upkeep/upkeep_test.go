package upkeep

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fixture struct {
	*testing.T
	*store.Store
}

func newFixture(t *testing.T) fixture {
	st := must(store.Open(t.Context(), t.TempDir()+"/store", store.Create))
	t.Cleanup(func() { _ = st.Close() })
	return fixture{t, st}
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// publish gives an object a name and a key, and makes its last use that long ago.
func (f fixture) publish(hash object.Hash, name string, age time.Duration) object.Hash {
	key := object.BuildKey(object.ContentOf([]byte("key of " + name)).Digest)
	f.check(errors.Join(f.Publish(f.Context(), store.Publication{Hash: hash, Build: key, Refs: []string{name}}), f.Sync()))
	f.check(os.Chtimes(f.RecordPath(hash), time.Time{}, time.Now().Add(-age)))
	return hash
}

func (f fixture) result(name string, age time.Duration) object.Hash {
	return f.publish(must(f.AdmitBytes([]byte(name), false)), name, age)
}

func (f fixture) tree(name string, files ...string) object.Hash {
	dir := f.TempDir()
	for _, file := range files {
		f.check(os.WriteFile(dir+"/"+file, []byte(file), 0o644))
	}
	hash := f.publish(must(f.Intern(f.Context(), dir, store.OwnAttrs)).Hash, name, 0)
	must(f.Materialise(f.Context(), hash, name))
	return hash
}

// write makes a file of 100 kB at a path from the root, in a directory last changed two hours ago.
func (f fixture) write(path string) {
	path = filepath.Join(f.Dir(), path)
	f.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.Repeat("x", 100_000)), 0o644)))
	f.check(os.Chtimes(filepath.Dir(path), time.Time{}, time.Now().Add(-2*time.Hour)))
}

func (f fixture) has(path string) bool {
	_, err := os.Lstat(filepath.Join(f.Dir(), path))
	return err == nil
}

const hashes = "../hashes"

func (f fixture) diskBytes() int64 { return must(Measure(f.Context(), f.Store, hashes)).DiskBytes }

func (f fixture) collect(maxSize int64) Collection {
	return must(Collect(f.Context(), f.Store, Policy{MaxSize: &maxSize, Hashes: hashes}))
}

// dropScratch removes the staging directory, as closing the store would.
func (f fixture) dropScratch() { f.collect(math.MaxInt64) }

func (f fixture) faults() (found []string) {
	for _, problem := range must(Verify(f.Context(), f.Store)).Faults {
		found = append(found, fmt.Sprint(problem.Problem, " ", strings.Split(problem.Path, "/")[0]))
	}
	return found
}

func TestASizeLimitTakesLogsThenCachesThenOldResults(t *testing.T) {
	f := newFixture(t)
	older, newer := f.result("older", 2*time.Hour), f.result("newer", time.Hour)
	f.write("repository-cache/repositories/r/master.cose")
	order := [][]string{
		{"logs/200101000000/events.jsonl"},
		{"explain/00.jsonl"},
		{"command-cache/GOCACHE/entry", "repository-cache/repositories/r/metadata/index", hashes + "/table"},
		{"objects/" + older.String()},
		{"objects/" + newer.String()},
	}
	for _, path := range slices.Concat(order[:3]...) {
		f.write(path)
	}
	f.dropScratch()
	for i, group := range order {
		for range group {
			limit := f.diskBytes() - 1
			if got := f.collect(limit).RemainingDiskBytes; got > limit || got != f.diskBytes() {
				t.Fatalf("%d bytes are said to remain, and %d do; the limit is %d", got, f.diskBytes(), limit)
			}
		}
		stay := slices.Concat(order[i+1:]...)
		if slices.ContainsFunc(group, f.has) || slices.ContainsFunc(stay, func(path string) bool { return !f.has(path) }) {
			t.Fatalf("exactly %q should have gone", group)
		}
	}
	if !f.has("repository-cache/repositories/r/master.cose") {
		t.Error("the master went, and with it the guard against a rollback")
	}
	nothing := Policy{MaxSize: new(int64)}
	f.check(f.collect(0).CheckSize(nothing))
	f.write("command-cache/in-use/entry")
	if err := must(Collect(t.Context(), f.Store, Policy{MaxSize: new(int64), MinAge: time.Hour})).CheckSize(nothing); !errors.Is(err, fault.Failed) {
		t.Errorf("a limit that cannot be met: %v", err)
	}
}

func TestWhatIsNotBobrsNeitherCountsNorGoes(t *testing.T) {
	f := newFixture(t)
	f.result("result", time.Hour)
	f.dropScratch()
	limit := f.diskBytes() + 50_000
	mine := []string{"photos/a", "logs/server/a", "work/thesis/a", "damaged/disks/a"}
	for _, path := range mine {
		f.write(path)
	}
	if got := f.collect(limit); got.DiskBytes != 0 || slices.ContainsFunc(mine, func(path string) bool { return !f.has(path) }) {
		t.Errorf("%+v", got)
	}
}

func TestADryRunPredictsTheSpaceOfSharedFiles(t *testing.T) {
	f := newFixture(t)
	first := f.tree("first", "shared", "own")
	f.tree("second", "shared", "other")
	f.check(os.Chtimes(f.RecordPath(first), time.Time{}, time.Now().Add(-time.Hour)))
	f.dropScratch()
	before := f.diskBytes()
	dry := must(Collect(t.Context(), f.Store, Policy{MaxSize: new(before - 1), DryRun: true}))
	if f.diskBytes() != before || dry.Objects != 1 || dry.FsFiles != 1 || dry.FsTrees != 1 || dry.Refs != 2 {
		t.Errorf("%+v", dry)
	}
	f.collect(before - 1)
	if freed := before - f.diskBytes(); freed != dry.DiskBytes || freed != dry.Removed[0].DiskBytes || f.faults() != nil {
		t.Errorf("%d bytes were freed, with the faults %q, after %+v", freed, f.faults(), dry)
	}
}

func TestVerifyNamesEachFaultAndRepairMakesItAMiss(t *testing.T) {
	f := newFixture(t)
	f.check(os.WriteFile(f.ObjectPath(f.result("altered", 0)), nil, 0o644))
	f.check(os.Remove(f.ObjectPath(f.result("lost", 0))))
	f.check(os.WriteFile(f.In(store.Builds, "not-a-link"), nil, 0o644))
	_, files, err := f.FsFilesOf(t.Context(), f.tree("tree", "file"))
	f.check(err)
	// Another fs-file whose name differs only at its end must not stand in for it.
	f.check(os.Rename(f.FsFilePath(files[0]), f.FsFilePath(object.FsFileHash(append(files[0][:31:31], ^files[0][31])))))
	want := []string{"damaged fs-files", "damaged objects", "incomplete objects", "malformed builds", "missing fs-files", "missing objects"}
	if got := slices.Sorted(slices.Values(f.faults())); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	f.check(must(Repair(t.Context(), f.Store)).Err())
	if got := f.faults(); got != nil || len(must(f.Names(store.ObjectRefs))) > 0 {
		t.Errorf("after the repair: %q, and the refs %q", got, must(f.Names(store.ObjectRefs)))
	}
}

func TestEntriesOfTheCommandCacheNeedNoRefButGiveWayToASize(t *testing.T) {
	f := newFixture(t)
	hash := must(f.AdmitBytes([]byte("entry"), false))
	link := store.LinkText(store.Objects, hash)
	f.check(errors.Join(f.Sync(), f.MakeArea(store.Cached), os.Symlink(link, f.In(store.Cached, hash.String()))))
	f.check(os.Symlink(link, f.In(store.Reuses, object.ReuseKey{1}.String())))
	if got := f.collect(math.MaxInt64); got.Objects != 0 || f.faults() != nil {
		t.Errorf("%+v, %q", got, f.faults())
	}
	if got := f.collect(0); got.Objects != 1 || got.RemainingDiskBytes != f.diskBytes() || f.faults() != nil {
		t.Errorf("%+v, %q", got, f.faults())
	}
}
