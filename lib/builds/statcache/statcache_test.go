package statcache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*testing.T
	*Cache
	tree, file, table string
}

// newFixture has a tree of one file, and a cache whose clock is ahead by that much.
func newFixture(t *testing.T, ahead time.Duration) *fixture {
	f := &fixture{T: t, Cache: Open(t.TempDir(), false), tree: t.TempDir()}
	f.file = filepath.Join(f.tree, "file")
	check(t, os.WriteFile(f.file, []byte("one"), 0o644))
	written := time.Unix(0, f.stat().Ctime)
	f.now = func() time.Time { return written.Add(ahead) }
	f.table, _ = f.fileOf(f.tree)
	return f
}

func (f *fixture) stat() disk.Stat {
	stat, err := disk.At(f.file).Stat()
	check(f.T, err)
	return stat
}

// truthful reports whether the cache gives the hash that reading gives.
func (f *fixture) truthful() bool {
	got, err := f.Hash(f.Context(), f.tree)
	check(f.T, err)
	want, err := ondisk.HashPath(f.Context(), f.tree, ondisk.Options{})
	check(f.T, err)
	return got == want.Hash
}

// plantLie remembers a wrong digest, so that a test can tell whether the file is read.
func (f *fixture) plantLie() {
	t := &table{file: f.table, settled: f.stat().Ctime + 1}
	t.Remember(f.stat(), object.Digest{1})
	check(f.T, t.save(nil))
}

func (f *fixture) remembered() bool {
	t := table{file: f.table}
	t.load()
	_, found := t.Lookup(f.stat())
	return found
}

func TestOnlySettledFilesAreRemembered(t *testing.T) {
	for ahead, want := range map[time.Duration]bool{time.Second: false, 3 * time.Second: true} {
		if f := newFixture(t, ahead); !f.truthful() || f.remembered() != want || !f.truthful() {
			t.Errorf("%v after a change: remembered %v", ahead, f.remembered())
		}
	}
}

func TestUnchangedFileIsNotReadUntilRehash(t *testing.T) {
	f := newFixture(t, time.Hour)
	f.plantLie()
	if f.truthful() {
		t.Error("the file was read")
	}
	for _, f.rehash = range []bool{true, false} {
		if !f.truthful() {
			t.Error("rehashing did not forget")
		}
	}
}

// An edit that keeps the size and the mtime still moves the ctime.
func TestHiddenEditIsSeen(t *testing.T) {
	f := newFixture(t, time.Hour)
	before := f.stat()
	f.truthful()
	for f.stat().Ctime == before.Ctime { // the real clock keeps them two seconds apart
		check(t, os.WriteFile(f.file, []byte("two"), 0o644))
		check(t, os.Chtimes(f.file, time.Time{}, time.Unix(0, before.Mtime)))
	}
	if !f.truthful() {
		t.Error("the old hash was believed")
	}
}

func TestDamagedTableIsIgnored(t *testing.T) {
	f := newFixture(t, time.Hour)
	f.truthful()
	data, err := os.ReadFile(f.table)
	check(t, err)
	data[len(header)+keyLen] ^= 1
	for _, damaged := range [][]byte{data, data[:len(data)-5], nil} {
		check(t, os.WriteFile(f.table, damaged, 0o600))
		if !f.truthful() {
			t.Error("a damaged table was believed")
		}
	}
}

func TestUntrustedDeviceIsNotRemembered(t *testing.T) {
	f := newFixture(t, time.Hour)
	learning := &table{file: f.table, settled: f.now().UnixNano()}
	learning.Remember(f.stat(), object.Digest{1})
	check(t, learning.save(map[uint64]bool{f.stat().Dev: true}))
	if f.remembered() {
		t.Error("remembered")
	}
}

func TestUnwritableCacheStillHashes(t *testing.T) {
	f := newFixture(t, time.Hour)
	f.dir = filepath.Join(f.file, "below-a-file")
	if !f.truthful() {
		t.Error("wrong hash")
	}
}

func TestLinksAreRememberedByTheirDirectory(t *testing.T) {
	f := newFixture(t, time.Hour)
	link := filepath.Join(f.tree, "cc")
	for i, target := range []string{"gcc", "tcc"} {
		check(t, errors.Join(os.RemoveAll(link), os.Symlink(target, link)))
		check(t, os.Chtimes(f.tree, time.Time{}, time.Unix(int64(i+1), 0))) // both rounds may fall in one tick
		want, err := ondisk.HashPath(t.Context(), f.tree, ondisk.Options{})
		check(t, err)
		for range 2 {
			if got, err := f.HashLinks(t.Context(), f.tree); got != want.Hash {
				t.Errorf("with a link to %s: got %s, %v", target, got, err)
			}
		}
	}
	if _, err := os.Stat(f.table); err != nil {
		t.Errorf("nothing was remembered: %v", err)
	}
}
