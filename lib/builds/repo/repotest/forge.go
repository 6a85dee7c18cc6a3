package repotest

import (
	"crypto/sha256"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/testkit"
)

// Repository is a directory in which a test may put anything.
type Repository struct {
	Dir string
	t   testing.TB
}

// Empty returns a directory without a master.
func Empty(t testing.TB) *Repository { return &Repository{testkit.TempDir(t), t} }

// URL is the file URL of the master.
func (r *Repository) URL() *url.URL {
	return &url.URL{Scheme: "file", Path: r.Path(repoformat.MasterKey)}
}

// Path is the file of a key.
func (r *Repository) Path(key string) string { return filepath.Join(r.Dir, key) }

// Read returns the value of a key.
func (r *Repository) Read(key string) []byte {
	r.t.Helper()
	data, err := os.ReadFile(r.Path(key))
	Must(r.t, err)
	return data
}

// Write stores a value, whatever is there.
func (r *Repository) Write(key string, data []byte) {
	r.t.Helper()
	Must(r.t, os.MkdirAll(filepath.Dir(r.Path(key)), 0o755))
	Must(r.t, os.WriteFile(r.Path(key), data, 0o644))
}

// Flip changes one bit of a value; flipping it again restores it.
func (r *Repository) Flip(key string, bit int) {
	data := r.Read(key)
	data[bit/8] ^= 1 << (bit % 8)
	r.Write(key, data)
}

// Keys lists the keys of a namespace, in order.
func (r *Repository) Keys(in repoformat.Namespace) (keys []string) {
	entries, _ := os.ReadDir(r.Path(string(in)))
	for _, entry := range entries {
		keys = append(keys, string(in)+"/"+entry.Name())
	}
	return keys
}

// Master returns the verified master.
func (r *Repository) Master() *repoformat.Master {
	r.t.Helper()
	master, err := repoformat.Verify(r.Read(repoformat.MasterKey), Keys())
	Must(r.t, err)
	return master
}

// Sign makes payload the master.
func (r *Repository) Sign(payload *repoformat.Payload) {
	r.t.Helper()
	master, err := repoformat.Sign(payload.Encode(), Key())
	Must(r.t, err)
	r.Write(repoformat.MasterKey, master.Bytes)
}

// Offer stores envelopes as the objects with those hashes, rightly or not, and signs a master that lists just them.
func (r *Repository) Offer(envelopes map[object.Hash][]byte) {
	var hashes []object.Hash
	for hash, envelope := range envelopes {
		hashes = append(hashes, hash)
		r.Write(repoformat.Objects.Key(hash).String(), envelope)
	}
	list, empty := repoformat.NewList(hashes), sha256.Sum256(nil)
	slot := repoformat.Slot{Build: empty, Reuse: empty, FileList: empty, ObjectList: sha256.Sum256(list)}
	r.Write(repoformat.ObjectLists.Key(slot.ObjectList).String(), list)
	r.Sign(repoformat.First(slot, repoformat.BesideMaster))
}

// Envelope wraps a payload. Unless h says that it is compressed, its size is the decoded size too.
func Envelope(h repoformat.Header, payload []byte) []byte {
	h.PayloadSize = int64(len(payload))
	if !h.Compressed {
		h.DecodedSize = h.PayloadSize
	}
	return append(h.Append(nil), payload...)
}

// Compress returns one zstd frame.
func Compress(data []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return encoder.EncodeAll(data, nil)
}

// Zeros returns a zstd frame that expands over 30,000 times, to that many blocks of 128 KiB.
func Zeros(blocks int) []byte {
	const header, block, lastBlock = "\x28\xb5\x2f\xfd\x00\x38", "\x02\x00\x10\x00", "\x03\x00\x10\x00"
	frame := []byte(header)
	for range blocks - 1 {
		frame = append(frame, block...)
	}
	return append(frame, lastBlock...)
}
