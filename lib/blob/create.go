package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

const (
	createRequests = 2 // a PUT and a GET
	streamBuffer   = 256 << 10
)

// Create stores an object without ever overwriting, and reads it back: after
// success the stored bytes equal the object's, and are durable. The same bytes
// again succeed; other bytes at that key are a fault.Conflict. The caller has
// recorded the key, and the owner has passed Probe.
func (o *Owner) Create(ctx context.Context, object *ref.Verified, limits ref.Limits) error {
	reference := object.Ref()
	cause := o.checkRef(reference, limits)
	switch {
	case cause != nil:
	case reference.Revision != "":
		cause = fault.Invalid.Errorf("a new object has no revision")
	case int64(len(object.Bytes())) != reference.Size:
		cause = fault.Invalid.Errorf("the object was closed")
	case !o.probed.Load():
		cause = fault.Invalid.Errorf("the storage has not been probed")
	}
	if cause != nil {
		return newError("create", reference, cause)
	}
	op, err := o.begin(ctx, "create", reference, 0) // the bytes are the caller's, and need no spool
	if err != nil {
		return err
	}
	defer op.end()
	if cause := op.create(object.Bytes()); cause != nil {
		return op.fail(cause)
	}
	return nil
}

func (op *operation) create(data []byte) *fault.Error {
	var put *fault.Error // the outcome of the last PUT
	for {
		// A conditional PUT is safe to repeat. The last request is kept for the GET.
		for op.left > 1 {
			put = op.put(data)
			if !is(put, fault.Transient) {
				break
			}
			if cause := op.pause(); cause != nil {
				return cause
			}
		}
		if put != nil && put.Kind != fault.Conflict && put.Kind != fault.Transient {
			return put
		}
		got := op.retry(func() *fault.Error { return op.readBack(data) })
		switch {
		case is(got, fault.Corrupt) && !errors.Is(got, errNoLength):
			op.uncertain = false
			if is(put, fault.Conflict) {
				return fault.Conflict.Errorf("other bytes are already stored there").
					WithHint("the stored object is damaged or is someone else's, and is never overwritten; start a new upload or run")
			}
			return got
		case is(got, fault.Unauthorized) && is(put, fault.Transient):
			// Without s3:ListBucket, this is how AWS says that no PUT has arrived.
			return exhausted(put)
		case !is(got, fault.Missing):
			return got
		case put == nil:
			return fault.Missing.Errorf("the server accepted the object and then did not have it").
				WithHint("the endpoint must show a write to the next read; do not write through a cache")
		case put.Kind == fault.Transient:
			return exhausted(put)
		}
		if cause := op.pause(); cause != nil {
			return cause
		}
	}
}

// readBack compares the stored bytes with data, which proves more than hashing them and costs less.
func (op *operation) readBack(data []byte) *fault.Error {
	return op.get(func(body io.Reader) error {
		buffer, giveBack := borrow(int64(min(len(data), streamBuffer)))
		defer giveBack()
		same := true
		for want := range slices.Chunk(data, len(buffer)) {
			got := buffer[:len(want)]
			if _, err := io.ReadFull(body, got); err != nil {
				return err
			}
			same = same && bytes.Equal(got, want)
		}
		if !same {
			return ref.Damaged("the bytes read back are not those sent")
		}
		return nil
	})
}
