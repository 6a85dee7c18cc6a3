package store_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *store.Store {
	t.Helper()
	st, err := store.Open(t.Context(), dir, store.Create)
	must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func admit(t *testing.T, st *store.Store, text string) object.Hash {
	t.Helper()
	hash, err := st.AdmitBytes([]byte(text), false)
	must(t, err)
	return hash
}

func publish(t *testing.T, st *store.Store, p store.Publication) {
	t.Helper()
	must(t, errors.Join(st.Publish(t.Context(), p), st.Sync()))
}

func TestOpeningChecksTheLayout(t *testing.T) {
	dir := t.TempDir()
	for path, access := range map[string]store.Access{dir: store.ReadOnly, dir + "/absent": store.ReadWrite} {
		if _, err := store.Open(t.Context(), path, access); !errors.Is(err, fault.Invalid) || store.Exists(path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	must(t, os.Symlink(t.TempDir(), dir+"/builds"))
	if _, err := store.Open(t.Context(), dir, store.ReadWrite); !errors.Is(err, fault.Corrupt) {
		t.Errorf("an area that is a symlink: got %v", err)
	}
}

func TestAPublicationIsSeenAtOnceAndWrittenInTheFormat(t *testing.T) {
	st := open(t, t.TempDir())
	hash, input := admit(t, st, "output"), object.Hash{7}
	build, reuse := object.BuildKey{1}, object.ReuseKey{2}
	must(t, st.Publish(t.Context(), store.Publication{
		Hash: hash, Build: build, Reuses: []object.ReuseKey{reuse}, Refs: []string{"name"},
		Built: true, Inputs: []object.Hash{input, input}, RunID: "run.1",
	}))
	if got, ok, err := st.Reuse(reuse); got != hash || !ok || err != nil {
		t.Errorf("before Sync: got %s, %t, %v", got, ok, err)
	}
	publish(t, st, store.Publication{Hash: hash, RunID: "second"}) // the first writer's record stays

	for _, link := range []string{"builds/" + build.String(), "reuses/" + reuse.String(), "object-refs/name"} {
		if text, err := os.Readlink(st.Dir() + "/" + link); text != "../objects/"+hash.String() {
			t.Errorf("%s: got %q, %v", link, text, err)
		}
	}
	want := fmt.Sprintf(`{"schema":"bobr-object-record-v4","build_key":"%s","object_hash":"%s","run_id":"run.1","inputs":["%s","%[3]s"]}`, build, hash, input)
	if got, _ := os.ReadFile(st.RecordPath(hash)); string(got) != want {
		t.Errorf("record: %s", got)
	}

	// The three links may be one inode; replacing one must leave the others.
	other := admit(t, st, "another result")
	publish(t, st, store.Publication{Hash: other, Build: build})
	built, _, _ := st.Build(build)
	if reused, _, _ := st.Reuse(reuse); built != other || reused != hash {
		t.Errorf("after a replacement: build %s, reuse %s", built, reused)
	}
}

func TestMappingsAreOnlyCandidates(t *testing.T) {
	st := open(t, t.TempDir())
	hash := admit(t, st, "a source that squats on a key")
	publish(t, st, store.Publication{Hash: hash, Build: object.BuildKey(hash)})
	if _, ok, err := st.Build(object.BuildKey(hash)); ok || err != nil {
		t.Errorf("a mapping to its own key: got %t, %v", ok, err)
	}
	must(t, os.Symlink("../objects/"+strings.ToUpper(hash.String()), st.In(store.Builds, object.BuildKey{}.String())))
	if _, _, err := st.Build(object.BuildKey{}); !errors.Is(err, fault.Corrupt) {
		t.Errorf("a malformed mapping: got %v", err)
	}
	if err := st.Publish(t.Context(), store.Publication{Hash: object.Hash{9}, Build: object.BuildKey{9}}); !errors.Is(err, fault.Missing) {
		t.Errorf("a mapping to nothing: got %v", err)
	}
}

func TestARefSavesItsHistoryUnderItsOwnTime(t *testing.T) {
	st := open(t, t.TempDir())
	ref, then := st.In(store.ObjectRefs, "app"), time.Date(2001, 2, 3, 4, 5, 6, 0, time.Local)
	for _, text := range []string{"one", "one", "two", "three"} {
		publish(t, st, store.Publication{Hash: admit(t, st, text), Refs: []string{"app"}})
		must(t, unix.Lutimes(ref, []unix.Timeval{{Sec: then.Unix()}, {Sec: then.Unix()}}))
	}
	publish(t, st, store.Publication{Hash: admit(t, st, "one"), Refs: []string{"lone.010203040506", ".dotted"}})
	got, err := st.Links(store.ObjectRefs)
	want := []store.Link{
		{Name: ".dotted", Hash: admit(t, st, "one")},
		{Name: "app", Hash: admit(t, st, "three")},
		{Name: "app.010203040506", Hash: admit(t, st, "one"), History: true},
		{Name: "app.010203040506.2", Hash: admit(t, st, "two"), History: true},
		{Name: "lone.010203040506", Hash: admit(t, st, "one")},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestUnwantedContentIsNotKept(t *testing.T) {
	st, source := open(t, t.TempDir()), t.TempDir()
	if _, err := st.AdmitCopy(t.Context(), source, store.Admission{Want: object.Hash{1}}); !errors.Is(err, fault.Corrupt) {
		t.Errorf("object: got %v", err)
	}
	for _, size := range []int{10, 1 << 20} {
		for name, f := range map[string]store.NewFsFile{
			"another hash": {Size: int64(size), Want: object.FsFileHash{1}}, "longer": {Size: int64(size) - 1}, "shorter": {Size: int64(size) + 1},
		} {
			if _, err := st.AdmitFsFile(t.Context(), f, strings.NewReader(strings.Repeat("x", size))); !errors.Is(err, fault.Corrupt) {
				t.Errorf("fs-file of %d bytes, %s: got %v", size, name, err)
			}
		}
	}
	must(t, st.Close())
	root, err := disk.Walk(t.Context(), disk.At(st.Dir()))
	must(t, err)
	must(t, root.StatAll(func(stat disk.Stat) {
		if stat.Kind != object.Dir {
			t.Errorf("left behind: %+v", stat)
		}
	}))
}

func TestAManifestIsCompleteOnlyWithItsFiles(t *testing.T) {
	st, attrs := open(t, t.TempDir()), fstree.Attrs{Mode: 0o644}
	file := fstree.FileHash(attrs, object.ContentOf([]byte("x")))
	hash, err := st.AdmitManifest(fstree.Manifest{fstree.Dir("", attrs), fstree.File("f", file)}.All())
	must(t, err)
	for _, want := range []bool{false, true} {
		if complete, err := st.Complete(t.Context(), hash); complete != want || err != nil {
			t.Fatalf("got %t, %v; want %t", complete, err, want)
		}
		_, err = st.AdmitFsFile(t.Context(), store.NewFsFile{Attrs: attrs, Size: 1, Want: file}, strings.NewReader("x"))
		must(t, err)
	}
	must(t, st.Sync())
	must(t, errors.Join(os.Remove(st.FsFilePath(file)), os.Mkdir(st.FsFilePath(file), 0o755)))
	if _, err := open(t, st.Dir()).Complete(t.Context(), hash); !errors.Is(err, fault.Corrupt) {
		t.Errorf("an fs-file that is a directory: got %v", err)
	}
}

// Several stores on one directory stand for several processes.
func TestRacingWritersAllSucceed(t *testing.T) {
	dir, source := t.TempDir(), t.TempDir()
	for i := range 100 {
		must(t, os.WriteFile(fmt.Sprint(source, "/", i), fmt.Append(nil, i%50), 0o644))
	}
	var writers sync.WaitGroup
	for i := range 6 {
		st := open(t, dir)
		writers.Go(func() {
			plain, err1 := st.AdmitCopy(t.Context(), source, store.Admission{})
			tree, err2 := st.Intern(t.Context(), source, func(string, disk.Stat) (fstree.Attrs, error) { return fstree.Attrs{Mode: 0o755}, nil })
			root, err3 := st.Materialise(t.Context(), tree.Hash, "tree")
			err4 := st.Publish(t.Context(), store.Publication{Hash: []object.Hash{plain.Hash, tree.Hash}[i%2], Build: object.BuildKey{1}, Refs: []string{"a"}})
			entries, err5 := os.ReadDir(root)
			if err := errors.Join(err1, err2, err3, err4, err5, st.Sync()); err != nil || len(entries) != 100 {
				t.Errorf("writer %d: %d entries, %v", i, len(entries), err)
			}
		})
	}
	writers.Wait()
}
