package publisher

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

func TestOnlyWhatIsSelectedLeavesTheStore(t *testing.T) {
	from := repotest.NewStore(t)
	app := from.AddTree("app", repotest.Files(2))
	from.AddTree("other", repotest.Files(3))
	source, err := from.AdmitBytes([]byte("private source"), false)
	must(t, err)
	must(t, from.Publish(t.Context(), store.Publication{Hash: source, Build: object.BuildKey(source), Refs: []string{"src"}}))
	must(t, from.Sync())
	for _, test := range []struct {
		selection              Selection
		objects, files, builds int
		withSource             bool
	}{
		{Selection{Names: []string{"app"}}, 1, 2, 1, false},
		{Selection{Names: []string{"src", app.String()[:8]}}, 2, 2, 2, true},
		{Selection{Built: true}, 2, 3, 2, false},
		{Selection{All: true}, 3, 3, 3, true},
	} {
		s := newSite(t)
		s.push(from, Plan{Selection: test.selection, Action: repoformat.Append})
		objects := s.Keys(repoformat.Objects)
		if len(objects) != test.objects || len(s.Keys(repoformat.Files)) != test.files || s.active().builds.Len() != test.builds ||
			slices.Contains(objects, repoformat.Objects.Key(source).String()) != test.withSource {
			t.Errorf("%+v published %+v", test.selection, s.whole().Slots)
		}
	}
}

func TestWhatIsPublishedFollowsTheFormat(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	texts := map[string]string{"empty": "", "tiny": "x", "noise": repotest.Files(1)["d0/f0000"], "prose": strings.Repeat("beaver ", 999)}
	for name, text := range texts {
		from.AddFile(name, text)
	}
	from.AddTree("tree", texts)
	dir := from.AddDir("dir", map[string]string{"a/b": "", "a-b": "", "a/a/z": "", "B": ""})
	s.push(from, Plan{Selection: Selection{All: true}, Action: repoformat.Append, DataBaseURL: "HTTPS://Example.ORG:443/x/"})

	if m := s.Master(); m.DataBaseURL != "https://example.org/x/" || m.Previous != nil || m.Active().Serial != 1 {
		t.Errorf("master %+v", m.Payload)
	}
	open := func(text string) *repoformat.Content {
		key, _ := repoformat.ParseKey(text)
		content, err := repoformat.NewDecoder().Open(t.Context(), bytes.NewReader(s.Read(text)), key.Namespace)
		must(t, err)
		return content
	}
	for _, text := range slices.Concat(s.Keys(repoformat.Objects), s.Keys(repoformat.Files)) {
		content := open(text)
		hash, err := content.Hash(t.Context())
		if shouldShrink := content.DecodedSize > 2048 || content.DecodedSize > 100 && content.DecodedSize < 2048; err != nil ||
			!strings.HasSuffix(text, object.Digest(hash).String()) || content.Compressed != shouldShrink {
			t.Errorf("%s: %+v, %v", text, content.Header, err)
		}
	}
	var order []string
	_, err := repoformat.ReadTar(open(repoformat.Objects.Key(dir).String()), func(e repoformat.TarEntry, _ io.Reader) (object.Hash, error) {
		order = append(order, e.Path)
		return object.Hash{}, nil
	})
	if err != nil || strings.Join(order, " ") != "B a a/a a/a/z a/b a-b" {
		t.Errorf("entries %v, %v", order, err)
	}
	if pack := s.Keys(repoformat.Packs)[0]; pack != repoformat.Packs.Key(sha256.Sum256(s.Read(pack))).String() {
		t.Errorf("%s is not named by its digest", pack)
	}
	if left, _ := os.ReadDir(s.Path("ctl")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func (s *site) slots() string {
	var states []string
	for _, slot := range s.whole().Slots {
		states = append(states, fmt.Sprint(slot.Serial, ":", slot.State, ":", slot.Objects))
	}
	return strings.Join(states, " ")
}

func TestSlotsAndRetention(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	var results []object.Hash
	for i, step := range []struct {
		action repoformat.Action
		want   string
	}{
		{repoformat.Append, "1:active:1"},
		{repoformat.Append, "1:retired:1 2:active:2"},
		{repoformat.AddSlot, "1:retired:1 2:sealed:2 3:active:1"},
		{repoformat.Rotate, "1:retired:1 2:retired:2 3:sealed:1 4:active:1"},
	} {
		results = append(results, from.AddFile("x", fmt.Sprint(i)))
		plan := appending("x")
		plan.Action = step.action
		s.push(from, plan)
		if s.slots() != step.want {
			t.Fatalf("after %s: %s", step.action, s.slots())
		}
		if got := s.active().builds.Lookup(repotest.BuildKey("x")); i == 1 && !slices.Equal(got, []object.Hash{results[1], results[0]}) {
			t.Errorf("candidates %v", got)
		}
	}
	if again := s.prepare(from, appending("x")); again.Result != "unchanged" || again.Candidate != nil || again.UploadedKeys != 0 {
		t.Errorf("a repeat gives %+v", again)
	}
	s.later = 2 * time.Hour
	if s.collect(0).DeleteKeys != 0 {
		t.Error("an expired slot stopped protecting its keys while the master names it")
	}
	reclaimable := s.whole().Storage.AfterPrune
	s.push(from, appending("x"))
	if freed := s.collect(0); s.slots() != "3:sealed:1 4:active:1" || freed.DeleteBytes != reclaimable || freed.Namespaces[repoformat.Objects].Keys != 2 {
		t.Errorf("slots %s; freed %+v of %d bytes", s.slots(), freed, reclaimable)
	}
}

func TestPlansThatAreRefusedUploadNothing(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	from.AddFile("x", "text")
	try := func(change func(*Plan)) error {
		plan := appending("x")
		change(&plan)
		s.faults.Plan(nil)
		_, err := s.command().Prepare(t.Context(), from.Store, plan)
		if s.faults.Count("PUT") > 0 {
			t.Error("something was uploaded")
		}
		return err
	}
	failed(t, try(func(p *Plan) { p.Action = repoformat.Rotate }), fault.Usage, "needs a master")
	failed(t, try(func(p *Plan) { p.DataBaseURL = "http://example.org/" }), fault.Usage, "https://")
	failed(t, try(func(p *Plan) { p.Names = []string{"y"} }), fault.Missing, `"y"`)
	failed(t, try(func(p *Plan) { p.Names = []string{"x/inner"} }), fault.Invalid, "whole")
	s.opts.MasterURL = "https://example.org/master"
	failed(t, try(func(*Plan) {}), fault.Usage, "needs --data-base-url")
	s.opts.MasterURL = ""
	s.push(from, appending("x"))
	failed(t, try(func(p *Plan) { p.DataBaseURL = "https://example.org/" }), fault.Invalid, "cannot change")
}

func TestDamagedContentIsNeverUploaded(t *testing.T) {
	from := repotest.NewStore(t)
	file, dir := from.AddFile("file", "text"), from.AddDir("dir", map[string]string{"a": "text"})
	from.AddTree("tree", repotest.Files(1))
	_, files := from.Content()
	for name, path := range map[string]string{"file": from.ObjectPath(file), "dir": from.ObjectPath(dir) + "/a", "tree": from.FsFilePath(files[0])} {
		must(t, os.WriteFile(path, []byte("other"), 0o644))
		s := newSite(t)
		_, err := s.command().Prepare(t.Context(), from.Store, appending(name))
		failed(t, err, fault.Corrupt, "verify --repair")
		if s.faults.Count("PUT") > 0 {
			t.Errorf("%s: %v", name, s.faults.Requests())
		}
	}
	must(t, os.Remove(from.FsFilePath(files[0])))
	_, err := newSite(t).command().Prepare(t.Context(), from.Store, appending("tree"))
	failed(t, err, fault.Missing, files[0].String())
}

func TestAPushInterruptedAtAnyRequestShowsNothingPartialAndResendsNothing(t *testing.T) {
	from := repotest.NewStore(t)
	from.AddTree("tree", repotest.Files(2))
	push := func(s *site) error {
		prepared, err := s.command().Prepare(t.Context(), from.Store, appending("tree"))
		if err != nil || prepared.Candidate == nil {
			return err
		}
		return s.publish(prepared)
	}
	clean := newSite(t)
	must(t, push(clean))
	for n := range clean.faults.Count("") {
		s := newSite(t)
		s.faults.Plan(func(r faulty.Request) faulty.Fault {
			return map[bool]faulty.Fault{true: faulty.Fail}[r.N > n]
		})
		_ = push(s)
		s.whole()
		stored := s.allKeys()
		s.ageLock()
		s.faults.Plan(nil)
		must(t, push(s))
		for _, r := range s.faults.Requests() {
			if r.Method == "PUT" && slices.Contains(stored, r.Key) {
				t.Errorf("after %d requests, %s was sent again", n, r.Key)
			}
		}
		if !bytes.Equal(s.Read("master"), clean.Read("master")) || !slices.Equal(s.allKeys(), clean.allKeys()) {
			t.Errorf("after %d requests: %v", n, s.allKeys())
		}
	}
}

func (s *site) allKeys() (keys []string) {
	for _, namespace := range repoformat.Namespaces() {
		keys = append(keys, s.Keys(namespace)...)
	}
	return keys
}

func TestAnUnchangedPrepareRestoresLostKeys(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	from.AddTree("tree", repotest.Files(3))
	s.push(from, appending("tree"))
	want := s.allKeys()
	for _, key := range want {
		must(t, os.Remove(s.Path(key)))
		if got := s.prepare(from, appending("tree")); got.Result != "unchanged" || s.whole().State != "ready" {
			t.Errorf("without %s: %+v", key, got)
		}
		if !slices.Equal(s.allKeys(), want) {
			t.Fatalf("without %s: %v", key, s.allKeys())
		}
	}
}

func TestFilesOfTheSameTreesArePackedTogether(t *testing.T) {
	files := func(numbers ...byte) (hashes []object.FsFileHash) {
		for _, n := range numbers {
			hashes = append(hashes, object.FsFileHash{n})
		}
		return hashes
	}
	trees := []tree{{files: files(5, 1, 3)}, {files: files(4, 3, 2, 1, 0)}, {files: files(6, 1)}}
	rank(trees)
	if got := packOrder(trees, repoformat.NewList(files(0, 1, 2, 3, 4, 5, 6, 7))); !slices.Equal(got, []int{1, 3, 4, 2, 0, 5, 6}) {
		t.Errorf("order %v", got)
	}
}

func TestAppendsPackOnlyWhatIsNewUntilATreeIsScattered(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	for n := 1; n <= baseRequests+1; n++ {
		from.AddTree("tree", repotest.Files(n))
		plan := appending("tree")
		plan.Retention = 0
		s.push(from, plan)
		list := s.active().files
		locator, err := repoformat.DecodeLocator(s.Read(repoformat.Locators.Key(sha256.Sum256(list)).String()), list.Len())
		if want := (n-1)%baseRequests + 1; err != nil || len(locator.Packs) != want {
			t.Fatalf("%d files lie in %d packs, want %d: %v", n, len(locator.Packs), want, err)
		}
	}
	plan := appending("tree")
	plan.NoPacks = true
	bare := newSite(t)
	bare.push(from, plan)
	if len(bare.Keys(repoformat.Packs))+len(bare.Keys(repoformat.Locators)) > 0 {
		t.Error("packs were written")
	}
}
