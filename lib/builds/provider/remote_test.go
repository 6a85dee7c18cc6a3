package provider

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

func (c *consumer) answers(key object.BuildKey, want ...object.Hash) {
	c.t.Helper()
	if got, err := c.BuildAnswers(c.ctx, key); err != nil || !slices.Equal(got, want) {
		c.t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func requested(t *testing.T, s *repotest.Server, want string) {
	t.Helper()
	if got := strings.Join(s.Requested(), " "); got != want {
		t.Errorf("requests: %s; want: %s", got, want)
	}
	s.Faults.Plan(nil)
}

func TestTheSampleGivesItsExpectedResults(t *testing.T) {
	t.Parallel()
	needOwners(t)
	pristine, want := repotest.Sample(t)
	resigned, _ := repotest.Sample(t)
	for _, entries := range [][]secondary.Entry{onDisk(t, pristine), served(t, resigned.ServeSigned())} {
		c := newConsumer(t, entries...)
		for key, candidates := range want.BuildCandidates {
			c.answers(key, candidates...)
		}
		for key, candidates := range want.ReuseCandidates {
			if got, err := c.ReuseAnswers(c.ctx, key); err != nil || !slices.Equal(got, candidates) {
				t.Errorf("%s: got %v, %v", key, got, err)
			}
		}
		c.warned("several results", "several results")
		for _, value := range want.Objects {
			c.obtains(object.Hash(value.Hash), !slices.Contains(want.Unavailable, object.Hash(value.Hash)))
		}
		if objects, files := c.Content(); len(objects) != len(want.Objects)-len(want.Unavailable) || len(files) != len(want.Files) {
			t.Errorf("admitted %v and %v", objects, files)
		}
	}
}

func TestDataComesFromTheSignedBaseURL(t *testing.T) {
	t.Parallel()
	_, repo, _, tree := published(t, 1)
	data := repo.ServeSigned()
	onlyMaster := repotest.Empty(t)
	onlyMaster.Write("master", repo.Read("master"))
	newConsumer(t, served(t, onlyMaster.Serve())...).obtains(tree, true)
	requested(t, data, "lo o lf f")
}

func TestMetadataIsFetchedOnDemandAndOnce(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 1)
	c := newConsumer(t, served(t, server)...)
	requested(t, server, "")
	c.answers(repotest.BuildKey("tree"), tree)
	c.answers(repotest.BuildKey("other"))
	requested(t, server, "master b")
	c.obtains(object.Hash{1}, false)
	requested(t, server, "lo")

	must(t, c.start(served(t, server)...))
	c.answers(repotest.BuildKey("tree"), tree)
	requested(t, server, "master")
	if c.counts["repository_received_bytes"] != 0 {
		t.Error("an unchanged master was sent again")
	}
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 1)
	c := newConsumer(t, served(t, server)...)
	c.answers(repotest.BuildKey("tree"), tree)
	for _, pattern := range []string{"master.cose", "master.etag", "metadata/b/*"} {
		paths, _ := filepath.Glob(DefaultCache(c.Store.Store) + "/repositories/*/" + pattern)
		must(t, os.WriteFile(paths[0], bytes.Repeat([]byte{1}, 64), 0o644))
		must(t, c.start(served(t, server)...))
		c.answers(repotest.BuildKey("tree"), tree)
		c.warned()
	}
}

func TestMetadataThatNoMasterNamesLeavesTheCacheAfterADay(t *testing.T) {
	t.Parallel()
	from, repo, server, tree := published(t, 1)
	c := newConsumer(t, served(t, server)...)
	c.answers(repotest.BuildKey("tree"), tree)
	named, _ := filepath.Glob(DefaultCache(c.Store.Store) + "/repositories/*/metadata/b/*")
	old, young, then := named[0]+"-old", named[0]+"-young", time.Now().Add(-25*time.Hour)
	must(t, errors.Join(os.WriteFile(old, nil, 0o644), os.WriteFile(young, nil, 0o644), os.Chtimes(old, then, then), os.Chtimes(named[0], then, then)))
	from.AddFile("more", "text")
	push(t, from, repo)
	must(t, c.start(served(t, server)...))
	c.obtains(tree, true)
	if left, _ := filepath.Glob(filepath.Dir(old) + "/*"); !slices.Equal(left, []string{named[0], young}) {
		t.Errorf("left %v", left)
	}
}

func TestBadMetadataFailsTheRun(t *testing.T) {
	t.Parallel()
	_, repo, server, tree := published(t, 1)
	use := func() error {
		c := newConsumer(t, served(t, server)...)
		_, buildErr := c.BuildAnswers(c.ctx, repotest.BuildKey("tree"))
		_, reuseErr := c.ReuseAnswers(c.ctx, repotest.ReuseKey("tree"))
		err := errors.Join(buildErr, reuseErr)
		if err == nil {
			_, err = c.Obtain(c.ctx, tree)
		}
		c.holdsNothing()
		return err
	}
	keys := []string{repoformat.MasterKey}
	for _, key := range repo.Master().Active().Metadata() {
		keys = append(keys, key.String())
	}
	for _, key := range keys {
		good := repo.Read(key)
		repo.Flip(key, 4*len(good))
		failed(t, use(), fault.Corrupt, key)
		must(t, os.Remove(repo.Path(key)))
		if key != repoformat.MasterKey { // to a new reader that is an empty repository
			failed(t, use(), fault.Missing, key)
		}
		repo.Write(key, good)
	}
	server.Header.Store(&http.Header{"Content-Encoding": {"gzip"}})
	failed(t, use(), fault.Corrupt, "Content-Encoding")
	server.Header.Store(nil)

	_, stranger, _ := ed25519.GenerateKey(nil)
	forged, err := repoformat.Sign(repo.Master().Encode(), stranger)
	must(t, err)
	repo.Write(repoformat.MasterKey, forged.Bytes)
	failed(t, use(), fault.Corrupt, "not a trusted key")
}

func TestAReplayedMasterIsRefused(t *testing.T) {
	t.Parallel()
	repo, want := repotest.Sample(t)
	withdrawn, newest := object.Hash(want.Objects["retired-only"].Hash), repo.Master()
	entries := onDisk(t, repo)
	c := newConsumer(t, entries...)
	c.obtains(withdrawn, false)

	repo.Write(repoformat.MasterKey, want.EarlierMasters[0])
	must(t, c.start(entries...))
	c.obtains(withdrawn, false)
	c.warned("delete " + DefaultCache(c.Store.Store))
	c.holdsNothing()

	entries[1].Backend.MinSerial = newest.Active().Serial
	fresh := newConsumer(t, entries[1])
	_, err := fresh.Obtain(fresh.ctx, withdrawn)
	failed(t, err, fault.Corrupt, "min_serial")

	newest.Slots[3].ObjectList = newest.Slots[0].ObjectList
	repo.Sign(newest.Payload)
	must(t, c.start(entries[1]))
	_, err = c.Obtain(c.ctx, withdrawn)
	failed(t, err, fault.Corrupt, "differs from the master with serial 4")

	must(t, os.RemoveAll(DefaultCache(c.Store.Store)))
	must(t, c.start(entries[1]))
	c.obtains(withdrawn, true)
}

func TestACacheThatIsDownIsWarnedAboutOnceAndSkipped(t *testing.T) {
	t.Parallel()
	for words, test := range map[string]struct {
		fault    faulty.Fault
		requests int
	}{"HTTP 500": {faulty.Fail, 4}, "HTTP 503": {faulty.Throttle, 4}, "cut off": {faulty.CutBody, 4}, "HTTP 403": {faulty.Status(403), 1}} {
		t.Run(words, func(t *testing.T) {
			from, _, server, tree := published(t, 1)
			server.Faults.Always(test.fault)
			c := newConsumer(t, append(served(t, server), localContent("next", from, secondary.Copy))...)
			c.answers(repotest.BuildKey("tree"))
			c.answers(repotest.BuildKey("other"))
			c.obtains(tree, true)
			c.warned(words)
			if server.Faults.Count("") != test.requests {
				t.Errorf("requests: %v", server.Requested())
			}
		})
	}
}

func TestAfterAnOutageLaterRunsTryOnceAndTheCachedMasterIsNoStandIn(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 1)
	c := newConsumer(t)
	for _, step := range []struct {
		fault    faulty.Fault
		requests string
		warning  string
	}{
		{faulty.None, "master b", ""},
		{faulty.Fail, "master master master master", "HTTP 500"},
		{faulty.Fail, "master", "HTTP 500"},
		{faulty.Stall, "master", "no answer within"},
	} {
		server.Faults.Always(step.fault)
		must(t, c.start(served(t, server)...))
		if step.warning == "" {
			c.answers(repotest.BuildKey("tree"), tree)
		} else {
			c.answers(repotest.BuildKey("tree"))
			c.warned(step.warning)
		}
		if step.fault != faulty.Stall { // on a busy machine its deadline may pass before the request arrives
			requested(t, server, step.requests)
		}
	}
}

func TestStalledContentIsGivenUpAfterTwoTimeouts(t *testing.T) {
	t.Parallel()
	from, repo, server, tree := published(t, 40)
	file := from.AddFile("file", "text")
	push(t, from, repo)
	for _, stall := range []faulty.Fault{faulty.Stall, faulty.StallBody} {
		server.Faults.Plan(nil)
		c := newConsumer(t, served(t, server)...)
		_, err := c.AdmitCopy(c.ctx, from.ObjectPath(tree), store.Admission{})
		must(t, err)
		// The lists and the locator arrive in their own time; only what stalls is hurried.
		repository := c.backends[0].backend.(*remote).repo
		_, files := from.Content()
		must(t, repository.Files(c.ctx, files, func(object.FsFileHash, *repoformat.Content) error { return nil }))
		c.obtains(object.Hash{1}, false)

		server.Faults.Always(stall)
		before := c.counts["repository_requests"]
		c.ctx = network.WithStall(c.ctx, 20*time.Millisecond)
		c.obtains(tree, false)
		c.obtains(file, false)
		c.warned("keeps timing out")
		if c.counts["repository_requests"]-before != 2 {
			t.Errorf("%d requests", c.counts["repository_requests"]-before)
		}
		if notes, _ := filepath.Glob(DefaultCache(c.Store.Store) + "/repositories/*/silent"); len(notes) != 1 {
			t.Error("later runs will wait as long again")
		}
	}
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 1)
	c := newConsumer(t, both(t, server.Master.String(), nil)...)
	c.obtains(tree, false)
	c.warned("certificate")
}

func TestARedirectAwayFromHTTPSIsNotFollowed(t *testing.T) {
	t.Parallel()
	_, _, server, tree := published(t, 1)
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer plain.Close()
	front := httptest.NewTLSServer(http.RedirectHandler(plain.URL+"/master", http.StatusFound))
	defer front.Close()
	c := newConsumer(t, both(t, front.URL+"/master", &server.CABundle)...)
	c.obtains(tree, false)
	c.warned("away from https")
}

func TestEveryRequestMayBreakOnce(t *testing.T) {
	t.Parallel()
	from, repo, server, tree := published(t, 20)
	dir := from.AddDir("dir", repotest.Files(20))
	push(t, from, repo)
	for _, broken := range []faulty.Fault{faulty.CutBody, faulty.Fail} {
		var seen sync.Map
		server.Faults.Plan(func(r faulty.Request) faulty.Fault {
			if _, repeated := seen.LoadOrStore(r.Key, true); repeated {
				return faulty.None
			}
			return broken
		})
		c := newConsumer(t, served(t, server)...)
		c.obtains(tree, true)
		c.obtains(dir, true)
		c.warned()
		requested(t, server, "master master lo lo o o lf lf pi pi p p o o")
	}
}

func TestBadContentIsNamedAndTakenFromTheNextProvider(t *testing.T) {
	t.Parallel()
	from, repo := repotest.NewStore(t), repotest.Empty(t)
	hashes := []object.Hash{from.AddFile("file", "text"), from.AddDir("dir", repotest.Files(2)), from.AddTree("tree", repotest.Files(1))}
	push(t, from, repo)
	server := repo.Serve()
	before := repo.Read(repoformat.MasterKey)
	for _, broken := range []faulty.Fault{faulty.AlterBody, faulty.ShortBody, faulty.LongBody, faulty.Status(404), faulty.Status(403)} {
		for i, hash := range append(hashes, hashes[2]) {
			prefix := map[bool]string{true: "o/", false: "f/"}[i < len(hashes)]
			server.Faults.Plan(func(r faulty.Request) faulty.Fault {
				if r.Method != http.MethodGet {
					t.Errorf("a reader sent %s", r.Method)
				}
				return map[bool]faulty.Fault{true: broken}[strings.HasPrefix(r.Key, prefix)]
			})
			c := newConsumer(t, served(t, server)...)
			c.obtains(hash, false)
			c.warned(`provider "cache"`)
			c.holdsNothing()
			must(t, c.start(append(served(t, server), localContent("next", from, secondary.Copy))...))
			c.obtains(hash, true)
		}
	}
	if !bytes.Equal(before, repo.Read(repoformat.MasterKey)) {
		t.Error("reading changed the repository")
	}
}

func TestHostileObjectsAreRefusedWithNothingAdmitted(t *testing.T) {
	t.Parallel()
	var tar bytes.Buffer
	outside := t.TempDir()
	w := repoformat.NewTarWriter(&tar)
	must(t, w.Add(t.Context(), repoformat.TarEntry{Path: "a", Kind: object.Symlink, Target: outside}, nil))
	_ = w.Add(t.Context(), repoformat.TarEntry{Path: "a/b", Kind: object.File}, strings.NewReader("")) // written, and only then refused
	_, err := w.Close()
	must(t, err)
	// Hashing a bomb of full size takes most of a minute under the race detector.
	decoder, bombBlocks := repoformat.NewDecoder(), 1<<13+1
	if decoder.SuspectSize != 1<<30 {
		t.Errorf("a bomb begins at %d bytes", decoder.SuspectSize)
	}
	if !testkit.Soak() {
		decoder.SuspectSize, bombBlocks = 1<<20, 1<<3+1
	}
	envelopes := map[object.Hash][]byte{
		object.DirHash(nil): repotest.Envelope(repoformat.Header{}, []byte("fsobj:dir:v1\x00")),
		{1}:                 repotest.Envelope(repoformat.Header{Shape: repoformat.DirObject}, tar.Bytes()),
		{2}:                 repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: 100}, repotest.Zeros(1<<16)),
		{3}:                 repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: int64(bombBlocks) << 17}, repotest.Zeros(bombBlocks)),
	}
	words := map[object.Hash]string{object.DirHash(nil): "same hash as a directory", {1}: "a/b", {2}: "more than the 100 bytes", {3}: "expands to"}
	repo := repotest.Empty(t)
	repo.Offer(envelopes)
	for hash := range maps.Keys(envelopes) {
		c := newConsumer(t, onDisk(t, repo)...)
		r := c.backends[0].backend.(*remote)
		r.opts.Decoder = decoder
		r.repo = reader.New(r.opts)
		c.obtains(hash, false)
		c.warned(words[hash])
		c.holdsNothing()
	}
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Error("a file was written outside")
	}
}

func TestNoMasterIsOneWarningUntilOneWasSeen(t *testing.T) {
	from, repo := repotest.NewStore(t), repotest.Empty(t)
	file := from.AddFile("file", "text")
	c := newConsumer(t, onDisk(t, repo)...)
	c.obtains(file, false)
	c.obtains(object.Hash{1}, false)
	c.warned("going on without it")

	push(t, from, repo)
	must(t, c.start(onDisk(t, repo)...))
	c.obtains(file, true)
	must(t, os.Remove(filepath.Join(repo.Dir, repoformat.MasterKey)))
	must(t, c.start(onDisk(t, repo)...))
	_, err := c.Obtain(c.ctx, object.Hash{1})
	failed(t, err, fault.Missing, "has had a master")
}
