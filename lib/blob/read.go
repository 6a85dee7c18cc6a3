package blob

import (
	"context"
	"io"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// Read fetches a whole object and verifies it before any byte is exposed. The
// result holds its size of the spool until it is closed, and a full spool makes
// Read wait, so a caller that reads ahead bounds the bytes that it keeps open.
func (o *Owner) Read(ctx context.Context, reference ref.Ref, limits ref.Limits) (*ref.Verified, error) {
	if cause := o.checkRef(reference, limits); cause != nil {
		return nil, newError("read", reference, cause)
	}
	op, err := o.begin(ctx, "read", reference, reference.Size)
	if err != nil {
		return nil, err
	}
	defer op.end()
	data, release := o.storage.spoolFor(reference)
	var object *ref.Verified
	cause := op.retry(func() *fault.Error {
		return op.get(func(body io.Reader) error {
			if _, err := io.ReadFull(body, data); err != nil {
				return err
			}
			var cause *fault.Error
			object, cause = ref.VerifyBorrowed(reference, data, release)
			if cause != nil {
				return cause
			}
			return nil
		})
	})
	if cause != nil {
		release()
		return nil, op.fail(cause)
	}
	return object, nil
}

// spoolFor gives memory to bytes that were reserved. Only batches come in such
// numbers that recycling pays.
func (s *Storage) spoolFor(reference ref.Ref) (data []byte, release func()) {
	giveBack := func() {}
	if reference.Schema == ref.CaseBatch {
		data, giveBack = borrow(reference.Size)
	} else {
		data = make([]byte, reference.Size)
	}
	return data, func() {
		giveBack()
		s.pool.spool.Release(reference.Size)
	}
}
