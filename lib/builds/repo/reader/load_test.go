package reader

import (
	"bytes"
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/objstore"
)

func TestLargeMetadataArrivesWholeAndLeavesNoFile(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, size := range []int{maxUnverified, maxUnverified + 100_000} {
		want := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		got, err := metadataOf(repoformat.FileLists.Key(sha256.Sum256(want)))(&objstore.Object{Size: -1, Body: io.NopCloser(bytes.NewReader(want))})
		if left, _ := os.ReadDir(temporary); err != nil || !bytes.Equal(got, want) || len(left) > 0 {
			t.Errorf("got %d of %d bytes, and %d files are left: %v", len(got), size, len(left), err)
		}
	}
}
