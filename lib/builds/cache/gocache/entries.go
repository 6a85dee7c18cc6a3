package gocache

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
)

// An entry is a reuse key that maps to its body. The hash of that object is also Go's OutputID.
//
// Go asks for an entry's time only to see whether `go clean -testcache` came after a test's result.
// So such a result has a second key, for an object that holds its time, and all else is reported as old.

func (a action) key() object.ReuseKey {
	return sha256.Sum256(slices.Concat([]byte("bobr-go-v1"), a[:]))
}

func (a action) timeKey(body object.Hash) object.ReuseKey {
	return sha256.Sum256(slices.Concat([]byte("bobr-go-time-v1"), a[:], body[:]))
}

var longAgo = time.Unix(0, object.CanonicalTime).UTC()

// useInterval is how exactly the last use of an entry is known. Noting one changes the file's ctime, and so has it verified again.
const useInterval = time.Hour

// getVerified answers for a local entry whose file is unchanged since its content was checked.
func (s *session) getVerified(a action) (response, bool) {
	hash, mapped := s.Store.Lookup(store.Reuses, a.key())
	if !mapped {
		return response{}, false
	}
	stat, err := disk.At(s.Store.Path(hash)).Stat()
	if file, known := s.verified.Lookup(stat); err != nil || !known || object.Hash(file.Digest) != hash {
		return response{}, false
	}
	s.hits.Add(1)
	return s.hit(a, hash, stat), true
}

func (s *session) get(ctx context.Context, a action) response {
	if r, found := s.unstored.Load(a); found {
		return r.(response)
	}
	if s.lock == nil {
		return response{Miss: true}
	}
	if hash, mapped := s.Store.Lookup(store.Reuses, a.key()); mapped {
		if stat, sound := s.verify(ctx, hash); sound {
			s.hits.Add(1)
			return s.hit(a, hash, stat)
		}
	}
	for hash := range s.FromProviders(ctx, store.Reuses, a.key()) {
		if stat, sound := s.verify(ctx, hash); sound {
			s.adopt(ctx, a, hash)
			s.remoteHits.Add(1)
			return s.hit(a, hash, stat)
		}
	}
	s.misses.Add(1)
	return response{Miss: true}
}

// verify reads an object, since the go command checks only the size of most.
func (s *session) verify(ctx context.Context, hash object.Hash) (_ disk.Stat, sound bool) {
	scan, stat, err := ondisk.SumFile(ctx, disk.At(s.Store.Path(hash)))
	if err != nil || scan.Hash(false) != hash {
		return stat, false
	}
	s.verified.Remember(stat, statcache.File{Digest: scan.Digest})
	return stat, true
}

func (s *session) hit(a action, hash object.Hash, stat disk.Stat) response {
	if time.Since(time.Unix(0, stat.Ctime)) > useInterval {
		s.Store.Use(hash)
	}
	return response{OutputID: hash[:], Size: stat.Size, Time: s.timeOf(a, hash), DiskPath: s.pathOf(hash)}
}

func (s *session) pathOf(hash object.Hash) string { return s.objects + "/" + hash.String() }

func (s *session) timeOf(a action, body object.Hash) time.Time {
	hash, mapped := s.Store.Lookup(store.Reuses, a.timeKey(body))
	if !mapped {
		return longAgo
	}
	text, err := s.Store.Read(hash, int64(len(time.RFC3339Nano)))
	made, parseErr := time.Parse(time.RFC3339Nano, string(text))
	if err != nil || parseErr != nil || made.After(time.Now()) { // another machine's clock may be ahead
		return longAgo
	}
	s.Store.Use(hash)
	return made
}

// adopt makes a provider's entry a local one. If that fails, the provider is asked again next time.
func (s *session) adopt(ctx context.Context, a action, body object.Hash) {
	w := s.Store.UnderLock(s.lock)
	for made := range s.FromProviders(ctx, store.Reuses, a.timeKey(body)) {
		_ = w.Map(store.Reuses, a.timeKey(body), made)
		break
	}
	_ = w.Map(store.Reuses, a.key(), body)
	s.addedBytes.Add(w.Added)
}

func (s *session) put(ctx context.Context, a action, b *body) response {
	if b.err != nil {
		b.discard()
		return response{Err: b.err.Error()}
	}
	if s.lock != nil {
		w := s.Store.UnderLock(s.lock)
		hash, err := s.store(ctx, w, a, b)
		s.addedBytes.Add(w.Added)
		if err == nil {
			b.discard()
			return response{DiskPath: s.pathOf(hash)}
		}
		s.warnUnstored(ctx, err)
	}
	return s.keepUnstored(ctx, a, b)
}

func (s *session) store(ctx context.Context, w *storage.Writer, a action, b *body) (object.Hash, error) {
	hash, err := w.Add(ctx, b.content(), s.private && b.size > 0)
	if err != nil {
		return hash, err
	}
	if err := w.Map(store.Reuses, a.key(), hash); err != nil || !b.isTestResult() {
		return hash, err
	}
	made, err := w.Add(ctx, strings.NewReader(time.Now().UTC().Format(time.RFC3339Nano)), s.private)
	if err != nil {
		return hash, err
	}
	return hash, w.Map(store.Reuses, a.timeKey(hash), made)
}

// keepUnstored serves an entry from its temporary file until the session ends.
func (s *session) keepUnstored(ctx context.Context, a action, b *body) response {
	defer b.file.Close()
	s.leftover.Store(b.file.Name(), true)
	scan, err := object.Sum(ctx, nil, b.content())
	if err != nil {
		return response{Err: err.Error()}
	}
	r := response{OutputID: scan.Digest[:], Size: b.size, Time: time.Now(), DiskPath: b.file.Name()}
	s.unstored.Store(a, r)
	return r
}
