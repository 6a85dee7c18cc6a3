package provider

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

func sameInode(t *testing.T, a, b string) bool {
	x, err := os.Lstat(a)
	must(t, err)
	y, err := os.Lstat(b)
	must(t, err)
	return os.SameFile(x, y)
}

// Files changed in the last moments take the staged way, so the direct one needs them to age.
func letAge() { time.Sleep(50 * time.Millisecond) }

func TestHardlinksShareInodesAndCopiesShareNone(t *testing.T) {
	t.Parallel()
	from := repotest.NewStore(t)
	file, dir := from.AddFile("file", "text"), from.AddDir("dir", map[string]string{"a/b": "text"})
	trees := []object.Hash{from.AddTree("small", repotest.Files(3, 0, 1, 2)), from.AddTree("large", repotest.Files(300))}
	letAge()
	for transfer, shared := range map[secondary.Transfer]bool{secondary.Hardlink: true, secondary.Copy: false} {
		c := newConsumer(t, localContent("other", from, transfer))
		for _, hash := range append(trees, file, dir) {
			c.obtains(hash, true)
		}
		paths := []string{c.ObjectPath(file), c.ObjectPath(dir) + "/a/b"}
		_, files := c.Content()
		for _, hash := range files {
			paths = append(paths, c.FsFilePath(hash))
		}
		for _, path := range paths {
			if sameInode(t, path, strings.Replace(path, c.Dir(), from.Dir(), 1)) != shared {
				t.Errorf("%s: %s", transfer, path)
			}
		}
		c.warned()
		if len(files) != 303 {
			t.Errorf("%d fs-files", len(files))
		}
	}
}

func TestEachFileComesFromTheFirstProviderThatHasItWhole(t *testing.T) {
	t.Parallel()
	for _, n := range []int{5, 300} {
		for _, transfer := range []secondary.Transfer{secondary.Hardlink, secondary.Copy} {
			first, second := repotest.NewStore(t), repotest.NewStore(t)
			tree := first.AddTree("tree", repotest.Files(n))
			second.AddTree("tree", repotest.Files(n))
			_, files := first.Content()
			must(t, os.Remove(second.ObjectPath(tree)))
			must(t, os.Remove(first.FsFilePath(files[0])))
			must(t, os.Truncate(first.FsFilePath(files[1]), 1))
			must(t, os.Chtimes(first.FsFilePath(files[2]), time.Now(), time.Now()))
			must(t, os.Remove(first.FsFilePath(files[3])))
			must(t, os.Symlink(second.FsFilePath(files[3]), first.FsFilePath(files[3])))
			letAge()

			c := newConsumer(t, localContent("first", first, transfer))
			c.obtains(tree, false)
			c.warned(`provider "first"`)
			if objects, got := c.Content(); len(objects) > 0 || len(got) != n-4 {
				t.Fatalf("%s: %d objects and %d files", transfer, len(objects), len(got))
			}
			must(t, c.start(localContent("first", first, transfer), localContent("second", second, transfer)))
			c.obtains(tree, true)
		}
	}
}

func TestAbsenceIsASilentMiss(t *testing.T) {
	t.Parallel()
	from := repotest.NewStore(t)
	tree := from.AddTree("tree", repotest.Files(2))
	_, files := from.Content()
	must(t, os.Remove(from.FsFilePath(files[0])))
	c := newConsumer(t, localContent("other", from, secondary.Copy))
	c.obtains(tree, false)
	c.obtains(object.Hash{1}, false)
	c.warned()
}

func TestAManifestAlreadyHereIsCompleted(t *testing.T) {
	t.Parallel()
	from := repotest.NewStore(t)
	tree := from.AddTree("tree", repotest.Files(2))
	c := newConsumer(t, localContent("other", from, secondary.Copy))
	_, err := c.AdmitCopy(c.ctx, from.ObjectPath(tree), store.Admission{})
	must(t, err)
	c.obtains(tree, true)
}

func TestADamagedObjectIsNamedAndTakenFromTheNextProvider(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path, good string) error{
		"altered":   func(path, _ string) error { return os.WriteFile(path, []byte("other"), 0o644) },
		"a symlink": func(path, good string) error { _ = os.Remove(path); return os.Symlink(good, path) },
	} {
		t.Run(name, func(t *testing.T) {
			bad, good := repotest.NewStore(t), repotest.NewStore(t)
			hash := bad.AddFile("x", "text")
			good.AddFile("x", "text")
			must(t, damage(bad.ObjectPath(hash), good.ObjectPath(hash)))
			c := newConsumer(t, localContent("bad", bad, secondary.Hardlink), localContent("good", good, secondary.Copy))
			c.obtains(hash, true)
			c.warned(`provider "bad"`)
		})
	}
}

func TestAForgedManifestFetchesNothing(t *testing.T) {
	t.Parallel()
	from := repotest.NewStore(t)
	wanted, other := from.AddTree("a", repotest.Files(1)), from.AddTree("b", repotest.Files(2))
	must(t, os.Rename(from.ObjectPath(other), from.ObjectPath(wanted)))
	c := newConsumer(t, localContent("other", from, secondary.Copy))
	c.obtains(wanted, false)
	c.holdsNothing()
}

func TestMappingsComeInDeclaredOrderAndNeverImplyContent(t *testing.T) {
	t.Parallel()
	a, b, broken, contentOnly := repotest.NewStore(t), repotest.NewStore(t), repotest.NewStore(t), repotest.NewStore(t)
	want := []object.Hash{b.AddFile("x", "from b"), a.AddFile("x", "from a")}
	contentOnly.AddFile("x", "never believed")
	must(t, os.WriteFile(broken.In(store.Builds, repotest.BuildKey("x").String()), nil, 0o644))
	c := newConsumer(t, localContent("bytes", contentOnly, secondary.Copy), localMappings("b", b), localMappings("broken", broken), localMappings("a", a))
	if got, err := c.BuildAnswers(c.ctx, repotest.BuildKey("x")); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	c.warned(`provider "broken"`, "several results")
	c.obtains(want[0], false)
}

func TestConcurrentImportsOfRelatedTreesFetchEachFileOnce(t *testing.T) {
	t.Parallel()
	from, repo := repotest.NewStore(t), repotest.Empty(t)
	var trees []object.Hash
	for i := range 4 {
		trees = append(trees, from.AddTree("tree", repotest.Files(4, i)))
	}
	push(t, from, repo)
	c := newConsumer(t, onDisk(t, repo)...)
	var all sync.WaitGroup
	for _, tree := range slices.Concat(trees, trees) {
		all.Go(func() {
			if ok, err := c.Obtain(c.ctx, tree); !ok {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if _, files := c.Content(); len(files) != 8 || c.counts["repository_requests"] != 3+4+8 {
		t.Errorf("%d files in %d requests", len(files), c.counts["repository_requests"])
	}
}

func TestRefusalsAtStartUp(t *testing.T) {
	t.Parallel()
	c, a, b := newConsumer(t), repotest.NewStore(t), repotest.NewStore(t)
	with := func(entry secondary.Entry, change func(*secondary.Backend)) secondary.Entry {
		change(&entry.Backend)
		return entry
	}
	alias := func(of *repotest.Store) func(*secondary.Backend) {
		link := filepath.Join(t.TempDir(), "alias")
		must(t, os.Symlink(of.Dir(), link))
		return func(b *secondary.Backend) { b.Store = link }
	}
	remote, key := both(t, "https://127.0.0.1:1/master", nil), repotest.KeyFile(t)
	notPEM := filepath.Join(filepath.Dir(key), "master")
	for words, entries := range map[string][]secondary.Entry{
		"have this name":          {localMappings("x", a), localMappings("x", b)},
		"already provides":        {localMappings("x", a), with(localMappings("y", a), alias(a))},
		"stands for both":         {localMappings("x", a), localContent("x", b, secondary.Copy)},
		"working store itself":    {with(localMappings("x", a), alias(c.Store))},
		"other trusted_keys":      {remote[0], with(remote[1], func(b *secondary.Backend) { b.MasterURL, b.MinSerial = "HTTPS://127.0.0.1:1/./master", 2 })},
		"given twice":             {with(remote[0], func(b *secondary.Backend) { b.TrustedKeys = []string{key, key} })},
		"not an Ed25519":          {with(remote[0], func(b *secondary.Backend) { b.TrustedKeys = []string{notPEM} })},
		"holds no PEM certificat": {with(remote[0], func(b *secondary.Backend) { b.CABundle = &key })},
	} {
		failed(t, c.start(entries...), fault.Invalid, words)
	}
}

func TestAHardlinkProviderOnAnotherFileSystemIsRefusedAtStartUp(t *testing.T) {
	t.Parallel()
	c := newConsumer(t)
	dir, err := os.MkdirTemp("/dev/shm", "bobr-test-") //nolint:usetesting // it must lie on another file system
	if err != nil {
		t.Skipf("no second file system: %v", err)
	}
	defer func() { must(t, os.RemoveAll(dir)) }()
	st, err := store.Open(t.Context(), dir, store.ReadWrite)
	must(t, err)
	defer st.Close()
	hash, err := st.AdmitBytes([]byte("text"), false)
	must(t, err)
	must(t, st.Sync())
	from := &repotest.Store{Store: st}
	failed(t, c.start(localContent("other", from, secondary.Hardlink)), fault.Invalid, "use the transfer copy")
	must(t, c.start(localContent("other", from, secondary.Copy)))
	c.obtains(hash, true)
}

func TestTheRunLogTellsWhoSuppliedWhat(t *testing.T) {
	t.Parallel()
	from, _, server, tree := published(t, 3)
	must(t, os.Remove(from.ObjectPath(tree)))
	c := newConsumer(t)
	logs := t.TempDir()
	var err error
	c.log, err = runlog.Create(runlog.Dirs{ID: "1", Logs: logs, Work: t.TempDir()})
	must(t, err)
	must(t, c.start(append([]secondary.Entry{localContent("near", from, secondary.Hardlink)}, served(t, server)...)...))
	_, err = c.BuildAnswers(c.ctx, repotest.BuildKey("tree"))
	must(t, err)
	c.obtains(tree, true)
	c.log.Finish(c.ctx, runlog.Event{})

	events, err := os.ReadFile(filepath.Join(logs, "events.jsonl"))
	must(t, err)
	for _, want := range []string{
		`"op":"repository-metadata","subject":{"tag":"RepositoryMetadata"`,
		`"op":"secondary-build"`, `"mapping_providers":[{"name":"cache","object_hash":"` + tree.String(),
		`{"content_provider":"near","transfer_mode":"hardlink"}`, `{"content_provider":"cache","transfer_mode":"download"}`,
		`"bytes":6144,"content_providers":["near","cache"]`, `"files":3`,
		`"copied":0`, `"hardlinked":1`, `"remote":1`,
	} {
		if !strings.Contains(string(events), want) {
			t.Errorf("no %s in\n%s", want, events)
		}
	}
	if described, _ := json.Marshal(c.Describe()); strings.Contains(string(described), ".pem") || !strings.Contains(string(described), server.Base) {
		t.Errorf("described as %s", described)
	}
}

func TestTheHashOfAllZerosIsNeverSupplied(t *testing.T) {
	t.Parallel()
	from := repotest.NewStore(t)
	must(t, os.WriteFile(from.ObjectPath(object.Hash{}), []byte("anything"), 0o644))
	c := newConsumer(t, localContent("other", from, secondary.Copy))
	c.obtains(object.Hash{}, false)
	c.holdsNothing()
}

func TestAStoreThatIsNotMountedIsOneWarning(t *testing.T) {
	from := repotest.NewStore(t)
	file := from.AddFile("file", "text")
	for _, path := range []string{t.TempDir(), t.TempDir() + "/absent"} {
		content, mappings := localContent("away", from, secondary.Copy), localMappings("away", from)
		content.Backend.Store, mappings.Backend.Store = path, path
		c := newConsumer(t, mappings, content, localContent("next", from, secondary.Copy))
		_, err := c.BuildAnswers(c.ctx, object.BuildKey{1})
		must(t, err)
		c.obtains(file, true)
		c.warned("going on without it")
	}
}
