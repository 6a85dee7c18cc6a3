package storage

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withWriter ends with a pause, so that what follows has a later file time.
func withWriter(t *testing.T, s Store, write func(*Writer) error) {
	t.Helper()
	w, err := s.Begin(t.Context())
	must(t, err)
	defer w.Close()
	must(t, write(w))
	s.Count(Counters{Bytes: w.Added})
	time.Sleep(20 * time.Millisecond)
}

func fetched(t *testing.T, s Store, content string) object.Hash {
	t.Helper()
	hash := object.ContentOf([]byte(content)).Hash(false)
	withWriter(t, s, func(w *Writer) error { return w.AddFetched(t.Context(), strings.NewReader(content), hash) })
	return hash
}

func TestTrimTakesTheLeastRecentlyUsed(t *testing.T) {
	s := Store{Dir: t.TempDir(), MaxSize: DefaultMaxSize}
	recorded, mapped, unused := fetched(t, s, "a"), fetched(t, s, "b"), fetched(t, s, "c")
	must(t, os.WriteFile(s.in(store.Records, recorded.String()+".json"), nil, 0o644))
	withWriter(t, s, func(w *Writer) error { return w.Map(store.Reuses, [32]byte{1}, mapped) })

	counted := s.Counters()[Bytes]
	if size, err := s.Size(t.Context()); size != counted || err != nil {
		t.Fatalf("it counted %d bytes and measured %d: %v", counted, size, err)
	}
	s.MaxSize = counted - 1
	must(t, s.Trim(t.Context()))
	if !s.Has(recorded) || !s.Has(mapped) || s.Has(unused) {
		t.Errorf("it left the recorded one: %t, the mapped one: %t, the unused one: %t", s.Has(recorded), s.Has(mapped), s.Has(unused))
	}
	if left := s.Counters()[Bytes]; left != counted/3*2 {
		t.Errorf("%d of %d bytes are left", left, counted)
	}
}

func TestNoKeyIsMappedToAnEvictedObject(t *testing.T) {
	s := Store{Dir: t.TempDir(), MaxSize: DefaultMaxSize}
	hash := fetched(t, s, "a")
	must(t, Store{Dir: s.Dir}.Trim(t.Context()))
	withWriter(t, s, func(w *Writer) error {
		if err := w.Map(store.Reuses, [32]byte{1}, hash); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Map returned %v", err)
		}
		return nil
	})
	if _, mapped := s.Lookup(store.Reuses, [32]byte{1}); mapped {
		t.Error("the key leads to nothing")
	}
}
