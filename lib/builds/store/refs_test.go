package store_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

func publishText(t *testing.T, st *store.Store, text string, names ...string) object.Hash {
	t.Helper()
	hash, err := st.AdmitBytes([]byte(text), false)
	if err := errors.Join(err, st.Publish(t.Context(), store.Publication{Hash: hash, Refs: names}), st.Sync()); err != nil {
		t.Fatal(err)
	}
	return hash
}

func newStore(t *testing.T) *store.Store {
	st, err := store.Open(t.Context(), t.TempDir(), store.ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func TestANameThatAlternatesHasOneHistoryRefForEachResult(t *testing.T) {
	st := newStore(t)
	for range 5 {
		publishText(t, st, "a", "name")
		publishText(t, st, "b", "name")
	}
	if links, err := st.Links(store.ObjectRefs); err != nil || len(links) != 3 || links[1].Hash == links[2].Hash {
		t.Errorf("%v, %v", links, err)
	}
}

func TestRootsOfReadsOnlyTheRefsOfItsObject(t *testing.T) {
	st := newStore(t)
	hash := publishText(t, st, "a", "first", "moved")
	publishText(t, st, "a", "second")
	publishText(t, st, "b", "moved")
	wantRoots := func() {
		t.Helper()
		if roots, err := st.RootsOf(hash); err != nil || !slices.Equal(roots[hash], []string{"ref:first", "ref:second"}) {
			t.Errorf("%q, %v", roots[hash], err)
		}
	}
	broken := st.In(store.ObjectRefs, "broken") // a reader of all refs would fail on it
	if err := os.WriteFile(broken, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	wantRoots()

	// A record that another program wrote has no index.
	if err := errors.Join(os.Remove(broken), os.Remove(st.RecordPath(hash)), os.WriteFile(st.RecordPath(hash), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	publishText(t, st, "a", "second", "moved")
	publishText(t, st, "b", "moved")
	wantRoots()
}
