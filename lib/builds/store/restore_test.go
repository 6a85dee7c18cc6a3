package store

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// Processes that restore one directory at once all succeed.
func TestConcurrentCheckoutsAcceptEachOther(t *testing.T) {
	st, err := Open(t.Context(), filepath.Join(t.TempDir(), "store"), Create)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	tree, target := t.TempDir(), Target{Path: filepath.Join(t.TempDir(), "out")}
	if err := os.WriteFile(filepath.Join(tree, "file"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	added, err := st.AdmitCopy(t.Context(), tree, Admission{})
	if err != nil {
		t.Fatal(err)
	}
	var restoring sync.WaitGroup
	for range 8 {
		restoring.Go(func() {
			for range 8 {
				if err := st.Checkout(t.Context(), Part{Hash: added.Hash}, target); err != nil {
					t.Error(err)
				}
			}
		})
	}
	restoring.Wait()
	if left, _ := filepath.Glob(filepath.Dir(target.Path) + "/*/*"); len(left) != 1 {
		t.Errorf("beside and in the target: %q", left)
	}
}
