package ondisk_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
)

func TestSumAgreesWithSHA256AtEverySeam(t *testing.T) {
	data := make([]byte, 35<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	path := t.TempDir() + "/file"
	for _, size := range []int{0, 1, 128<<10 - 1, 128 << 10, 128<<10 + 1, 32 << 20, len(data)} {
		want := object.Content{Size: int64(size), Digest: sha256.Sum256(data[:size])}
		var copied bytes.Buffer
		scan, err := object.Sum(t.Context(), &copied, iotest.HalfReader(bytes.NewReader(data[:size])))
		if err != nil || scan.Content != want || !bytes.Equal(copied.Bytes(), data[:size]) {
			t.Errorf("stream of %d bytes: got %v, %v", size, scan.Content, err)
		}
		must(t, os.WriteFile(path, data[:size], 0o644))
		if got, err := ondisk.HashPath(t.Context(), path, ondisk.Options{}); err != nil || got.Hash != want.Hash(false) {
			t.Errorf("file of %d bytes: got %s, %v", size, got.Hash, err)
		}
		broken := io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := object.Sum(t.Context(), nil, broken); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("stream cut off after %d bytes: got %v", size, err)
		}
	}
}

func TestAFIFOIsRefusedByPathWithoutHanging(t *testing.T) { // S18
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/tree/sub", 0o755))
	must(t, unix.Mkfifo(dir+"/tree/sub/pipe", 0o644))
	_, hashing := ondisk.HashPath(t.Context(), dir+"/tree", ondisk.Options{})
	_, asRoot := ondisk.HashPath(t.Context(), dir+"/tree/sub/pipe", ondisk.Options{})
	_, copying := ondisk.Copy(t.Context(), dir+"/tree", dir+"/copy", ondisk.Options{})
	_, normalizing := ondisk.Normalize(t.Context(), dir+"/tree", ondisk.Options{})
	_, _, opening := ondisk.SumFile(t.Context(), disk.At(dir+"/tree/sub/pipe"))
	for _, err := range []error{hashing, asRoot, copying, normalizing, opening} {
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "tree/sub/pipe") {
			t.Errorf("got %v", err)
		}
	}
}

func nest(at disk.Place, depth int) error {
	return at.MakeDir(disk.Form{Mode: 0o755}, func(dir *disk.Directory) error {
		if depth == 1 {
			return nil
		}
		return nest(dir.At("level"), depth-1)
	})
}

func TestDepthIsBoundedByTheLimitNotByPathLength(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/outer", 0o755))
	must(t, nest(disk.At(dir+"/outer/deep"), object.MaxDepth))
	var tree object.Tree
	must(t, tree.AddDir(strings.Repeat("level/", object.MaxDepth-1)))
	if got, err := ondisk.HashPath(t.Context(), dir+"/outer/deep", ondisk.Options{}); err != nil || got.Hash != tree.Hash() {
		t.Errorf("at the limit: got %s, %v", got.Hash, err)
	}
	if _, err := ondisk.HashPath(t.Context(), dir+"/outer", ondisk.Options{}); !errors.Is(err, fault.Invalid) {
		t.Errorf("past the limit: got %v", err)
	}
	if err := tree.AddDir(strings.Repeat("level/", 2*object.MaxDepth)); !errors.Is(err, fault.Invalid) {
		t.Errorf("a path past the limit: got %v", err)
	}
	must(t, disk.RemoveAll(dir+"/outer"))
}

func TestNormalizeNeverChangesASharedInode(t *testing.T) {
	for _, keepLinks := range []bool{false, true} {
		dir := t.TempDir()
		must(t, os.MkdirAll(dir+"/tree/closed", 0o755))
		must(t, os.WriteFile(dir+"/outside", []byte("x"), 0o700))
		must(t, os.Link(dir+"/outside", dir+"/tree/closed/shared"))
		must(t, os.WriteFile(dir+"/tree/own", nil, 0))
		must(t, os.Chmod(dir+"/tree/closed", 0o500))
		before := stat(t, dir+"/outside")
		_, err := ondisk.Normalize(t.Context(), dir+"/tree", ondisk.Options{Link: keepLinks})
		must(t, err)

		if after := stat(t, dir+"/outside"); after.Mode != before.Mode || after.Mtime != before.Mtime {
			t.Errorf("the outside file changed from %+v to %+v", before, after)
		}
		if shared := stat(t, dir+"/tree/closed/shared").Ino == before.Ino; shared != keepLinks {
			t.Errorf("still shared: %t, want %t", shared, keepLinks)
		}
		for path, mode := range map[string]uint32{"": 0o755, "closed": 0o755, "own": 0o644} {
			if got := stat(t, dir+"/tree/"+path); got.Mode != mode || got.Mtime != object.CanonicalTime {
				t.Errorf("%q has mode %o and time %d", path, got.Mode, got.Mtime)
			}
		}
	}
}

func stat(t *testing.T, path string) disk.Stat {
	stat, err := disk.At(path).Stat()
	must(t, err)
	return stat
}

type mapCache struct {
	sync.Map
}

func (c *mapCache) Remember(stat disk.Stat, digest object.Digest) { c.Store(stat.Ino, digest) }

func (c *mapCache) Lookup(stat disk.Stat) (object.Digest, bool) {
	found, _ := c.Load(stat.Ino)
	digest, ok := found.(object.Digest)
	return digest, ok
}

func TestACacheHitSparesTheRead(t *testing.T) {
	dir, opts := t.TempDir(), ondisk.Options{Cache: &mapCache{}}
	must(t, os.WriteFile(dir+"/a", []byte("one"), 0o755))
	first, err := ondisk.HashPath(t.Context(), dir, opts)
	must(t, err)
	must(t, os.WriteFile(dir+"/a", []byte("two"), 0o755))
	if second, err := ondisk.HashPath(t.Context(), dir, opts); err != nil || second != first {
		t.Fatalf("got %v, %v; want the remembered %v", second, err, first)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
