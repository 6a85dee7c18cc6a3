package publisher

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

// twoResults returns a repository that holds "a", and a store that also has "b" and "c".
func twoResults(t *testing.T) (*repotest.Store, *site) {
	from, s := repotest.NewStore(t), newSite(t)
	from.AddFile("a", "a")
	from.AddTree("b", repotest.Files(2))
	from.AddFile("c", "c")
	s.push(from, appending("a"))
	return from, s
}

func (s *site) ageLock() {
	then := time.Now().Add(-abandonedFrom - time.Minute)
	if err := os.Chtimes(s.Path(lockKey), then, then); !errors.Is(err, os.ErrNotExist) {
		must(s.t, err)
	}
}

// during runs meanwhile, as another process would, just before the first request that matches goes on.
func (s *site) during(method, prefix string, meanwhile func(other *site)) {
	var once sync.Once
	s.faults.Plan(func(r faulty.Request) faulty.Fault {
		if r.Method == method && strings.HasPrefix(r.Key, prefix) {
			once.Do(func() { meanwhile(siteOf(s.t, s.Repository)) })
		}
		return faulty.None
	})
}

func TestOfTwoCandidatesTheFirstPublishedWins(t *testing.T) {
	from, s := twoResults(t)
	b, c := s.prepare(from, appending("b")), s.prepare(from, appending("c"))
	must(t, s.publish(b))
	must(t, s.publish(b))
	failed(t, s.publish(c), fault.Conflict, "prepare` again")
	s.push(from, appending("c"))
	if s.active().objects.Len() != 3 {
		t.Error(s.slots())
	}
}

func TestAWriterThatIgnoresTheLockIsNotOverwritten(t *testing.T) {
	from, s := twoResults(t)
	b, c := s.prepare(from, appending("b")), s.prepare(from, appending("c"))
	theirs, err := repoformat.Sign(c.Candidate, repotest.Key())
	must(t, err)
	s.during("PUT", "master", func(other *site) { other.Write("master", theirs.Bytes) })
	failed(t, s.publish(b), fault.Conflict, "not the one")
	if s.Master().Hash != theirs.Hash {
		t.Error("their master is gone")
	}
}

func TestALostReplyToAnyWriteIsRecognised(t *testing.T) {
	for _, key := range []string{"master", lockKey} {
		from, s := twoResults(t)
		prepared := s.prepare(from, appending("b"))
		var once sync.Once
		s.faults.Plan(func(r faulty.Request) (f faulty.Fault) {
			if r.Method == "PUT" && r.Key == key {
				once.Do(func() { f = faulty.LoseReply })
			}
			return f
		})
		must(t, s.publish(prepared))
		if _, err := os.Stat(s.Path(lockKey)); err == nil || s.Master().Active().Serial != 2 {
			t.Errorf("%s: the lock is left, or nothing was published", key)
		}
	}
}

func TestAnAcknowledgedMasterIsReadBack(t *testing.T) {
	from, s := twoResults(t)
	prepared := s.prepare(from, appending("b"))
	s.faults.Plan(func(r faulty.Request) faulty.Fault {
		return map[bool]faulty.Fault{true: faulty.Swallow}[r.Method == "PUT" && r.Key == "master"]
	})
	failed(t, s.publish(prepared), fault.Failed, "still returns the old one")
}

func TestGCBetweenPrepareAndPublishMakesThePublicationFail(t *testing.T) {
	from, s := twoResults(t)
	prepared := s.prepare(from, appending("b"))
	if spared := s.collect(time.Hour); spared.DeleteKeys != 0 || spared.SparedKeys != prepared.UploadedKeys {
		t.Errorf("young keys: %+v", spared)
	}
	if s.collect(0).DeleteKeys != prepared.UploadedKeys {
		t.Error("not all that was uploaded is collected")
	}
	failed(t, s.publish(prepared), fault.Conflict, "is not in the repository")
	s.push(from, appending("b"))
	s.whole()
}

func TestPublishAndGCExcludeEachOther(t *testing.T) {
	from, s := twoResults(t)
	prepared := s.prepare(from, appending("b"))
	var meanwhile error
	s.during("PUT", "master", func(other *site) { _, meanwhile = other.command().Collect(t.Context(), 0, false) })
	must(t, s.publish(prepared))
	failed(t, meanwhile, fault.Busy, `locked by "publish"`)
	s.whole()

	prepared = s.prepare(from, appending("c"))
	s.during("DELETE", "b/", func(other *site) { meanwhile = other.publish(prepared) })
	s.collect(0)
	failed(t, meanwhile, fault.Busy, `locked by "gc"`)
	s.whole()
}

func TestAHolderThatSleptPastItsLockWritesNothing(t *testing.T) {
	from, s := twoResults(t)
	b := s.prepare(from, appending("b"))
	before := s.Read("master")
	s.during("GET", "lo/", func(other *site) {
		s.later = abandonedFrom
		other.ageLock()
		other.collect(0)
		other.Write(lockKey, []byte(`{"token":"theirs"}`))
	})
	s.opts.Cache = t.TempDir()
	if err := s.publish(b); err == nil || !bytes.Equal(before, s.Read("master")) || !bytes.Contains(s.Read(lockKey), []byte("theirs")) {
		t.Errorf("it went on: %v", err)
	}

	s.later = 0
	s.ageLock()
	b = s.prepare(from, appending("b"))
	s.during("LIST", "f/", func(*site) { s.later = trustedFor + time.Second })
	failed(t, s.publish(b), fault.Busy, "renewed in time")
}

func TestRenewingKeepsTheLockUntilAnotherTakesIt(t *testing.T) {
	_, s := twoResults(t)
	must(t, s.command().locked(t.Context(), "test", func(l *lock) error {
		s.later = trustedFor - time.Second
		must(t, l.write(t.Context()))
		s.later *= 2
		must(t, l.held())
		s.Write(lockKey, []byte("unreadable"))
		failed(t, l.write(t.Context()), fault.Busy, "renewed")
		failed(t, l.held(), fault.Busy, "renewed")
		return nil
	}))
	_, err := s.command().Collect(t.Context(), 0, false)
	failed(t, err, fault.Busy, "its lock ends at")
}

func TestAServerThatIgnoresConditionsNeedsConsent(t *testing.T) {
	from, s := twoResults(t)
	prepared := s.prepare(from, appending("b"))
	s.faults.Always(faulty.IgnoreCondition)
	failed(t, s.publish(prepared), fault.Unsupported, "--assume-single-writer")
	s.opts.AssumeSingleWriter = true
	must(t, s.publish(prepared))
}

func TestSigningIsNeverBlind(t *testing.T) {
	from, s := twoResults(t)
	prepared, before := s.prepare(from, appending("b")), s.Read("master")
	altered := func(change func(*repoformat.Payload)) Preparation {
		payload, err := repoformat.DecodePayload(prepared.Candidate)
		must(t, err)
		change(payload)
		return Preparation{Candidate: payload.Encode()}
	}
	failed(t, s.publish(Preparation{Candidate: before}), fault.Invalid, "not valid")
	failed(t, s.publish(altered(func(p *repoformat.Payload) { p.Slots = p.Slots[1:] })), fault.Invalid, "drops slot 1")
	failed(t, s.publish(altered(func(p *repoformat.Payload) { p.Slots[1].ObjectList = p.Slots[0].ObjectList })), fault.Invalid, "does not list")

	public, stranger, _ := ed25519.GenerateKey(nil)
	decline := func(*repoformat.Payload, repoformat.Change) error { return fault.Failed.Errorf("declined") }
	_, err := s.command().Publish(t.Context(), prepared.Candidate, stranger, decline)
	failed(t, err, fault.Invalid, "not among the trusted keys")
	s.opts.Keys = append(s.opts.Keys, public)
	_, err = s.command().Publish(t.Context(), prepared.Candidate, stranger, decline)
	failed(t, err, fault.Failed, "declined")
	if !bytes.Equal(before, s.Read("master")) {
		t.Error("the master changed")
	}
}

func TestAPublisherRefusesARolledBackMaster(t *testing.T) {
	from, s := twoResults(t)
	s.opts.Cache = t.TempDir()
	old := s.Read("master")
	s.push(from, appending("b"))
	s.Write("master", old)
	_, err := s.command().Collect(t.Context(), 0, false)
	failed(t, err, fault.Corrupt, "went back from serial 2 to 1")
}

func TestGCOfTheSampleTakesExactlyWhatIsUnreferenced(t *testing.T) {
	sample, want := repotest.Sample(t)
	for key, data := range want.Packs {
		sample.Write(key, data)
	}
	sample.Write("o/README", nil)
	s := siteOf(t, sample)
	before := s.allKeys()
	preview, err := s.command().Collect(t.Context(), 0, true)
	must(t, err)
	if s.faults.Count("PUT")+s.faults.Count("DELETE") > 0 || s.collect(0).DeleteBytes != preview.DeleteBytes {
		t.Errorf("the preview wrote, or differs: %+v", preview)
	}
	after := s.allKeys()
	if gone := slices.DeleteFunc(before, func(key string) bool { return slices.Contains(after, key) }); !slices.Equal(gone, want.Unreferenced) {
		t.Errorf("deleted %v", gone)
	}
	if s.slots() != "1:retired:1 2:sealed:2 3:retired:3 4:active:6" {
		t.Error(s.slots())
	}
}

func TestGCDeletesNothingWhenItCannotTellWhatIsLive(t *testing.T) {
	for words, damage := range map[string]func(*site){
		"has no master":            func(s *site) { must(t, os.Remove(s.Path("master"))) },
		"is not in the repository": func(s *site) { must(t, os.Remove(s.Path(s.Keys(repoformat.Files)[0]))) },
		"digest":                   func(s *site) { s.Flip(s.Keys(repoformat.ObjectLists)[0], 0) },
		"master changed": func(s *site) {
			s.during("LIST", "o/", func(other *site) {
				next, _ := other.Master().Successor(repoformat.AddSlot, other.Master().Active(), 0, 0)
				other.Sign(next)
			})
		},
	} {
		sample, want := repotest.Sample(t)
		s := siteOf(t, sample)
		damage(s)
		if _, err := s.command().Collect(t.Context(), 0, false); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
		s.Read(want.Unreferenced[0])
	}
}

func TestAYoungLocatorSparesItsOldPacks(t *testing.T) {
	from, s := twoResults(t)
	s.prepare(from, appending("b"))
	then := time.Now().Add(-2 * time.Hour)
	must(t, os.Chtimes(s.Path(s.Keys(repoformat.Packs)[0]), then, then))
	if s.collect(time.Hour).DeleteKeys != 0 {
		t.Error("the pack was deleted")
	}
	must(t, os.Chtimes(s.Path(s.Keys(repoformat.Locators)[0]), then, then))
	if s.collect(time.Hour).DeleteKeys != 2 {
		t.Error("the two were not deleted")
	}
}

func TestASlotThatLostContentForGoodCanBeGivenUp(t *testing.T) {
	from, s := twoResults(t)
	must(t, os.Remove(s.Path(s.Keys(repoformat.Objects)[0])))
	_, err := s.command().Status(t.Context(), true)
	failed(t, err, fault.Corrupt, "--rotate --retention 0")
	must(t, os.Remove(s.Path(repoformat.ObjectLists.Key(s.Master().Active().ObjectList).String())))
	s.push(from, Plan{Selection: Selection{Names: []string{"b"}}, Action: repoformat.Rotate})
	s.push(from, appending("b"))
	if s.slots() != "2:active:1" {
		t.Error(s.slots())
	}
}
