package input

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/fault"
)

func isTooLarge(err error) bool {
	return errors.Is(err, fault.Invalid) && strings.Contains(err.Error(), "larger than the limit of 8 GiB")
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.jsonl")
	for _, size := range []int64{MaxFileBytes, MaxFileBytes + 1} {
		if err := errors.Join(os.WriteFile(path, []byte(`{"question":"and then a hole"}`), 0o600), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path, Options{})
		if err == nil {
			err = f.Close()
		}
		if size == MaxFileBytes && err != nil || size > MaxFileBytes && !isTooLarge(err) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func TestAStreamIsRefusedWhenItPassesTheLimit(t *testing.T) {
	text := strings.Repeat("{}\n", ChunkBytes)
	for excess := range int64(2) {
		f, err := Open("-", Options{Stdin: strings.NewReader(text)})
		if err != nil {
			t.Fatal(err)
		}
		f.size += MaxFileBytes - int64(len(text)) + excess // as if that much had come before
		for lines := f.Lines(); err == nil; {
			err = lines.Next(new(Chunk))
		}
		if excess == 0 && !errors.Is(err, io.EOF) || excess > 0 && !isTooLarge(err) {
			t.Errorf("%d bytes too many: got %v", excess, err)
		}
	}
}
