package blob

import (
	"context"
	"io"

	"bobr/lib/fault"
)

// Read fetches a whole object and verifies it before any byte is exposed. The
// result holds its size of the spool until it is closed, and a full spool makes
// Read wait, so a caller that reads ahead bounds the bytes that it keeps open.
func (o *Owner) Read(ctx context.Context, ref Ref, limits Limits) (*Verified, error) {
	if cause := o.refuse(ref, limits); cause != nil {
		return nil, newError("read", ref, cause)
	}
	op, err := o.begin(ctx, "read", ref, ref.Size)
	if err != nil {
		return nil, err
	}
	defer op.end()
	object := o.storage.spoolFor(ref)
	cause := op.retry(func() *fault.Error {
		return op.get(func(body io.Reader) error {
			if _, err := io.ReadFull(body, object.data); err != nil {
				return err
			}
			if cause := mismatch(ref, object.data); cause != nil {
				return cause
			}
			return nil
		})
	})
	if cause != nil {
		object.Close()
		return nil, op.fail(cause)
	}
	return object, nil
}

// spoolFor gives memory to bytes that were reserved. Only batches come in such
// numbers that recycling pays.
func (s *Storage) spoolFor(ref Ref) *Verified {
	object, giveBack := &Verified{ref: ref}, func() {}
	if ref.Schema == CaseBatch {
		object.data, giveBack = borrow(ref.Size)
	} else {
		object.data = make([]byte, ref.Size)
	}
	object.release = func() {
		giveBack()
		s.pool.spool.Release(ref.Size)
	}
	return object
}
