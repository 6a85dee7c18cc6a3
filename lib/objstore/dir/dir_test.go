package dir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bobr/lib/fault"
	"bobr/lib/objstore"
)

var createOnly = objstore.PutOptions{IfAbsent: true}

func wantEmpty(t *testing.T, root string) {
	t.Helper()
	if entries, err := os.ReadDir(root); err != nil || len(entries) > 0 {
		t.Errorf("left %v (%v)", entries, err)
	}
}

func TestDeletePrunesDirectoriesWhileOthersWrite(t *testing.T) {
	s := New(t.TempDir())
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			key := fmt.Sprint("shared/deep/", w)
			for i := range 25 {
				_, err := s.Put(t.Context(), key, objstore.Bytes("x"), objstore.PutOptions{IfAbsent: i%2 == 0})
				if err := errors.Join(err, s.Delete(t.Context(), key)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantEmpty(t, s.root)
}

func TestDeleteRemovesWhatAKilledPutLeft(t *testing.T) {
	s := New(t.TempDir())
	temp, err := s.tempPath("a/b")
	if err := errors.Join(err, os.WriteFile(temp, []byte("half"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for entry := range s.List(t.Context(), "") {
		t.Errorf("listed %q", entry.Key)
	}
	if err := s.Delete(t.Context(), "a/b"); err != nil {
		t.Fatal(err)
	}
	wantEmpty(t, s.root)
}

func TestShortBodyIsNeverNamed(t *testing.T) {
	s := New(t.TempDir())
	for _, opts := range []objstore.PutOptions{createOnly, {}} {
		_, err := s.Put(t.Context(), "k", io.NewSectionReader(strings.NewReader("abc"), 0, 10), opts)
		if !errors.Is(err, fault.Local) {
			t.Errorf("got %v", err)
		}
		wantEmpty(t, s.root)
	}
}

func TestETagNeverComesRoundAgain(t *testing.T) {
	s, seen := New(t.TempDir()), map[string]bool{}
	for range 30 {
		tag, err := s.Put(t.Context(), "k", objstore.Bytes("same"), objstore.PutOptions{})
		if err != nil || seen[tag] {
			t.Fatalf("ETag %s: %v", tag, err)
		}
		seen[tag] = true
	}
}

func TestOddEntriesNeitherHangNorPassForObjects(t *testing.T) {
	s := New(t.TempDir())
	if err := errors.Join(
		syscall.Mkfifo(s.path("fifo"), 0o644),
		os.Symlink("nowhere", s.path("dangling")),
		os.WriteFile(filepath.Join(s.root, "file"), nil, 0o644),
	); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Get(t.Context(), "fifo", objstore.GetOptions{}); !errors.Is(err, fault.Missing) {
		t.Errorf("FIFO: %v", err)
	}
	for key, want := range map[string]fault.Kind{"dangling/k": fault.Local, "file/k": fault.Invalid, strings.Repeat("n", 300): fault.Invalid} {
		if _, err := s.Put(t.Context(), key, objstore.Bytes("x"), createOnly); !errors.Is(err, want) {
			t.Errorf("%.20s: got %v, want %s", key, err, want)
		}
	}
}
