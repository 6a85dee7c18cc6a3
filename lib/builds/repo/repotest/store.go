package repotest

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/testkit"
)

// Store is a build store that a test fills.
type Store struct {
	*store.Store
	t testing.TB
}

// NewStore returns an empty store that is open until the test ends.
func NewStore(t testing.TB) *Store {
	t.Helper()
	st, err := store.Open(t.Context(), filepath.Join(testkit.TempDir(t), "store"), store.Create)
	Must(t, err)
	t.Cleanup(func() { Must(t, st.Close()) })
	return &Store{st, t}
}

// BuildKey is the key that the Add methods map to what they add under that name.
func BuildKey(name string) object.BuildKey { return sha256.Sum256([]byte("build " + name)) }

// ReuseKey is BuildKey for reuse keys.
func ReuseKey(name string) object.ReuseKey { return sha256.Sum256([]byte("reuse " + name)) }

// Files returns n files of 2 KiB that do not compress. Those whose numbers are listed get other content.
func Files(n int, changed ...int) map[string]string {
	files := map[string]string{}
	for i := range n {
		data := make([]byte, 2048)
		_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, i, slices.Contains(changed, i)))).Read(data)
		files[fmt.Sprintf("d%d/f%04d", i%3, i)] = string(data)
	}
	return files
}

// WriteFiles creates files, by relative path, in a new directory.
func WriteFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := testkit.TempDir(t)
	for path, data := range files {
		Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		Must(t, os.WriteFile(filepath.Join(dir, path), []byte(data), 0o644))
	}
	return dir
}

// AddFile adds a file object under a ref and its two keys.
func (s *Store) AddFile(name, data string) object.Hash {
	hash, err := s.AdmitBytes([]byte(data), false)
	return s.publish(name, hash, err)
}

// AddDir is AddFile for a directory object.
func (s *Store) AddDir(name string, files map[string]string) object.Hash {
	summary, err := s.AdmitCopy(s.t.Context(), WriteFiles(s.t, files), store.Admission{})
	return s.publish(name, summary.Hash, err)
}

// AddTree is AddFile for an fs-tree.
func (s *Store) AddTree(name string, files map[string]string) object.Hash {
	summary, err := s.Intern(s.t.Context(), WriteFiles(s.t, files), store.OwnAttrs)
	return s.publish(name, summary.Hash, err)
}

func (s *Store) publish(name string, hash object.Hash, err error) object.Hash {
	s.t.Helper()
	Must(s.t, err)
	Must(s.t, s.Publish(s.t.Context(), store.Publication{Hash: hash, Build: BuildKey(name), Reuses: []object.ReuseKey{ReuseKey(name)}, Refs: []string{name}}))
	Must(s.t, s.Sync())
	return hash
}

// Content returns the store's objects and fs-files, after rehashing each.
func (s *Store) Content() (objects []object.Hash, files []object.FsFileHash) {
	s.t.Helper()
	Must(s.t, s.Sync())
	objects, err := s.Hashes(store.Objects)
	Must(s.t, err)
	for _, hash := range objects {
		summary, err := ondisk.HashPath(s.t.Context(), s.ObjectPath(hash), ondisk.Options{Admissible: true})
		Must(s.t, err)
		Must(s.t, store.CheckObject(hash, summary.Hash))
	}
	files, err = s.AllFsFiles()
	Must(s.t, err)
	for _, hash := range files {
		_, err := s.CheckFsFile(s.t.Context(), hash)
		Must(s.t, err)
	}
	return objects, files
}
