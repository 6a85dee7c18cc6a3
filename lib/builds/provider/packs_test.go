package provider

import (
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
)

func TestAColdImportIsOneRangeAndAnUpdateLittleMoreThanItsFiles(t *testing.T) {
	t.Parallel()
	from, repo, server, tree := published(t, 200)
	c := newConsumer(t, served(t, server)...)
	c.obtains(tree, true)
	requested(t, server, "master lo o lf pi p")

	for files, requests := range map[int]string{10: "master lo o lf" + strings.Repeat(" f", 10), 20: "master lo o lf pi p"} {
		contents := repotest.Files(200)
		for path := range repotest.Files(files) {
			contents[path] += strings.Repeat("!", files)
		}
		update := from.AddTree("tree", contents)
		push(t, from, repo)
		must(t, c.start(served(t, server)...))
		c.obtains(update, true)
		requested(t, server, requests)
		metadata := int64(len(repo.Read(repoformat.Objects.Key(update).String())) + 230*44 + 2048)
		if got := c.counts["repository_received_bytes"]; got > int64(files)*2200+metadata {
			t.Errorf("%d bytes for %d files", got, files)
		}
	}
}

func TestScatteredFilesTakeRangesOrOneWholePack(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 200)
	have := repotest.Files(200)
	paths := slices.Sorted(maps.Keys(have))
	for _, path := range slices.Concat(paths[:10], paths[100:110], paths[190:]) {
		delete(have, path)
	}
	for ignored, want := range map[bool]string{false: "master lo o lf pi p p p", true: "master lo o lf pi p"} {
		server.IgnoreRanges.Store(ignored)
		c := newConsumer(t, served(t, server)...)
		c.AddTree("have", have)
		c.obtains(tree, true)
		c.warned()
		requested(t, server, want)
	}
}

func TestABadPackOrLocatorCostsOnlyTime(t *testing.T) {
	t.Parallel()
	_, repo, server, tree := published(t, 40)
	pack, locator := repo.Keys(repoformat.Packs)[0], repo.Keys(repoformat.Locators)[0]
	for name, test := range map[string]struct {
		damage   func()
		warnings []string
	}{
		"a flipped bit in the pack": {func() { repo.Flip(pack, 8*40_000) }, []string{pack}},
		"a short pack":              {func() { repo.Write(pack, repo.Read(pack)[:40_000]) }, []string{"shorter"}},
		"no pack":                   {func() { must(t, os.Remove(repo.Path(pack))) }, []string{"404"}},
		"a wrong offset":            {func() { repo.Flip(locator, 8*(16+32+7)) }, []string{pack}},
		"a malformed locator":       {func() { repo.Flip(locator, 0) }, nil},
		"no locator":                {func() { must(t, os.Remove(repo.Path(locator))) }, nil},
	} {
		goodPack, goodLocator := repo.Read(pack), repo.Read(locator)
		t.Run(name, func(t *testing.T) {
			test.damage()
			c := newConsumer(t, served(t, server)...)
			c.obtains(tree, true)
			c.warned(test.warnings...)
		})
		repo.Write(pack, goodPack)
		repo.Write(locator, goodLocator)
	}
}

func TestAFileThatIsWrongInItsPackAndOnItsOwnIsNotAdmitted(t *testing.T) {
	t.Parallel()
	_, repo, server, tree := published(t, 20)
	repo.Flip(repo.Keys(repoformat.Packs)[0], 8*1000)
	for _, key := range repo.Keys(repoformat.Files) {
		repo.Flip(key, 8*1000)
	}
	c := newConsumer(t, served(t, server)...)
	c.obtains(tree, false)
	if objects, files := c.Content(); len(objects) > 0 || len(files) == 20 {
		t.Errorf("admitted %v and %d files", objects, len(files))
	}
}

func TestLargeFilesTravelInsideAndOutsidePacks(t *testing.T) {
	t.Parallel()
	files := repotest.Files(20)
	for name, size := range map[string]int{"packed-1": 7 << 20, "packed-2": 7 << 20, "packed-3": 3 << 20, "single": 9 << 20} {
		data := make([]byte, size)
		_, _ = rand.Read(data)
		files["a/"+name] = string(data)
	}
	files["a/compressible"] = strings.Repeat("beaver ", 3<<20)
	from, repo := repotest.NewStore(t), repotest.Empty(t)
	tree := from.AddTree("tree", files)
	push(t, from, repo)
	server := repo.Serve()
	c := newConsumer(t, served(t, server)...)
	c.obtains(tree, true)
	c.warned()
	if got := slices.Sorted(slices.Values(server.Requested())); strings.Join(got, " ") != "f lf lo master o p p pi" {
		t.Errorf("requests: %v", got)
	}
}
