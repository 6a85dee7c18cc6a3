package reader

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"os"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
)

// maxUnverified is how much of an index or list is held in memory before its digest is known.
const maxUnverified = 16 << 20

// Load reads a whole value of at most limit bytes, with retries. The response's Body is spent.
func (l *Location) Load(ctx context.Context, pool *network.Pool, key string, limit int64) (data []byte, response *objstore.Object, err error) {
	data, err = l.load(ctx, pool, key, func(object *objstore.Object) ([]byte, error) {
		response = object
		return readAll(object, limit)
	})
	return data, response, err
}

// Size returns the length of a value without reading it.
func (l *Location) Size(ctx context.Context, pool *network.Pool, key string) (size int64, err error) {
	_, err = l.load(ctx, pool, key, func(object *objstore.Object) ([]byte, error) {
		size = object.Size
		return nil, nil
	})
	return size, err
}

// A wholeReader turns a response into its value.
type wholeReader func(*objstore.Object) ([]byte, error)

func upTo(limit int64) wholeReader {
	return func(object *objstore.Object) ([]byte, error) { return readAll(object, limit) }
}

func (l *Location) load(ctx context.Context, pool *network.Pool, key string, read wholeReader) (data []byte, err error) {
	err = l.Retrying(ctx, pool, func() error {
		return l.read(ctx, key, objstore.GetOptions{}, func(object *objstore.Object) (err error) {
			data, err = read(object)
			return err
		})
	})
	return data, err
}

// readAll grows with the bytes that arrive, never with a size that is only announced.
func readAll(object *objstore.Object, limit int64) (data []byte, err error) {
	if object.Size <= limit {
		data, err = io.ReadAll(io.LimitReader(object.Body, limit+1))
	}
	if max(object.Size, int64(len(data))) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int64) error {
	return fault.Corrupt.Errorf("larger than the %d bytes allowed", limit)
}

// metadataOf reads an index or list as it arrives. A large one waits in a temporary file
// until its digest is right, so that only the signer decides how much memory a reader takes.
func metadataOf(key repoformat.Key) wholeReader {
	return func(object *objstore.Object) ([]byte, error) {
		if object.Size > repoformat.MaxMetadata {
			return nil, tooLarge(repoformat.MaxMetadata)
		}
		head, err := io.ReadAll(io.LimitReader(object.Body, maxUnverified+1))
		if err != nil || len(head) <= maxUnverified {
			return head, err
		}
		return spool(key, io.MultiReader(bytes.NewReader(head), object.Body))
	}
}

func spool(key repoformat.Key, body io.Reader) ([]byte, error) {
	file, err := os.CreateTemp("", "bobr-metadata-")
	if err != nil {
		return nil, fault.Local.Errorf("%w", err).WithHint("set TMPDIR to a directory that you can write to")
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(body, repoformat.MaxMetadata+1))
	switch {
	case err != nil:
		return nil, err
	case size > repoformat.MaxMetadata:
		return nil, tooLarge(repoformat.MaxMetadata)
	}
	if err := repoformat.CheckDigest(key, [32]byte(sum.Sum(nil))); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = file.ReadAt(data, 0)
	return data, err
}
