// Package objstore is raw object storage: conditional put, get, delete and list.
// A driver makes one attempt per call and checks no content; retries, budgets
// and verification belong to its callers. The drivers are in dir and s3.
package objstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"time"
)

// Store is a bucket or a directory. It is safe for concurrent use. Its errors
// are *Error, so each has a fault category.
type Store interface {
	Getter

	// Put stores body whole or not at all, durably, and returns its ETag.
	// A condition that does not hold is a fault.Conflict.
	Put(ctx context.Context, key string, body Body, opts PutOptions) (etag string, err error)

	// Delete removes one key. An absent key is success.
	Delete(ctx context.Context, key string) error

	// List yields the keys that start with prefix, in no promised order. An error ends it.
	List(ctx context.Context, prefix string) iter.Seq2[Entry, error]
}

// Getter is the part of a Store that a reader needs.
type Getter interface {
	// Get opens an object; the caller closes its Body. An absent key is a fault.Missing.
	Get(ctx context.Context, key string, opts GetOptions) (*Object, error)
}

// Body is content that can be sent more than once, such as Bytes or an *io.SectionReader.
type Body interface {
	io.ReaderAt
	Size() int64
}

// Bytes is a Body in memory, which drivers send without copying it.
type Bytes []byte

// Size returns the length of b.
func (b Bytes) Size() int64 { return int64(len(b)) }

// ReadAt implements io.ReaderAt.
func (b Bytes) ReadAt(p []byte, off int64) (int, error) { return bytes.NewReader(b).ReadAt(p, off) }

// NewReader reads body from its start, independently of other readers.
func NewReader(body Body) io.ReadSeeker {
	if b, ok := body.(Bytes); ok {
		return bytes.NewReader(b)
	}
	return io.NewSectionReader(body, 0, body.Size())
}

// PutOptions are the conditions and headers of a Put. With no condition it overwrites.
type PutOptions struct {
	IfAbsent bool   // only create (If-None-Match: *)
	IfMatch  string // only replace the object with this ETag; an absent key is a conflict

	ContentType, CacheControl string // a directory keeps neither

	// Checksum has a server check the transfer, at the price of one more pass over the body.
	Checksum bool
}

// GetOptions select a part or a version of an object.
type GetOptions struct {
	Offset, Length int64  // Length 0 reads to the end; a range is cut at the object's end
	IfNoneMatch    string // if this is still the ETag, the error is ErrNotModified
	Revision       string // a version in a versioned bucket
}

// Ranged reports whether only a part is asked for.
func (o GetOptions) Ranged() bool { return o.Offset > 0 || o.Length > 0 }

// RangeHeader is the range as HTTP writes it, or "" for the whole object.
func (o GetOptions) RangeHeader() string {
	switch {
	case o.Length > 0:
		return fmt.Sprintf("bytes=%d-%d", o.Offset, o.Offset+o.Length-1)
	case o.Offset > 0:
		return fmt.Sprintf("bytes=%d-", o.Offset)
	}
	return ""
}

// Object is an open object. An error from Body has a fault category too.
type Object struct {
	Body   io.ReadCloser
	Size   int64 // announced length of Body; -1 if the server gave none
	Offset int64 // where Body starts in the object; 0 if the server ignored a range

	ETag, Revision                             string
	ContentType, CacheControl, ContentEncoding string

	Modified, Now time.Time // both by the server's clock
}

// Entry is a listed key.
type Entry struct {
	Key           string
	Size          int64
	Modified, Now time.Time // both by the server's clock
}
