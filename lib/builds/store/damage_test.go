package store_test

import (
	"errors"
	"os"
	"testing"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

func TestRestoringADamagedObjectReplacesNothingAndSetsItAside(t *testing.T) {
	st := newStore(t)
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a", []byte("good"), 0o644), os.WriteFile("b", []byte("good"), 0o644)); err != nil {
		t.Fatal(err)
	}
	stored, err := st.AdmitCopy(t.Context(), ".", store.Admission{})
	if err := errors.Join(err, st.Sync(), os.WriteFile(st.ObjectPath(stored.Hash)+"/b", nil, 0o644), os.WriteFile("a", []byte("mine"), 0o644)); err != nil {
		t.Fatal(err)
	}
	err = st.Restore(t.Context(), stored.Hash, []store.Target{{Path: "a"}, {Path: "b"}})
	complete, _ := st.Complete(t.Context(), stored.Hash)
	if text, _ := os.ReadFile("a"); !errors.Is(err, store.ErrSetAside) || complete || string(text) != "mine" {
		t.Errorf("got %v; complete is %v, and a holds %q", err, complete, text)
	}
}

func TestAnObjectThatTheCommandCacheLeftEmptyIsNotTrusted(t *testing.T) {
	st := newStore(t)
	hash := object.ContentOf([]byte("text")).Hash(false)
	err := errors.Join(
		disk.At(st.ObjectPath(hash)).WriteFile(disk.Form{Mode: 0o644, Stamp: true}, nil),
		st.MakeArea(store.Cached), os.Symlink(store.LinkText(store.Objects, hash), st.In(store.Cached, hash.String())))
	if err != nil {
		t.Fatal(err)
	}
	if err := st.Rehash(t.Context(), publishText(t, st, "text")); err != nil {
		t.Error(err)
	}
}
