package blob

import (
	"cmp"
	"context"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// Remove deletes exactly one key, which the caller has recorded, has not
// published and has the authority to clean up. An absent key is success.
func (o *Owner) Remove(ctx context.Context, reference ref.Ref) error {
	if cause := cmp.Or(reference.Problem(ref.WidestLimits()), o.checkKey(reference), o.checkWritable()); cause != nil {
		return newError("remove", reference, cause)
	}
	op, err := o.begin(ctx, "remove", reference, 0)
	if err != nil {
		return err
	}
	defer op.end()
	cause := op.retry(func() *fault.Error {
		return op.request("DELETE", "object_deletes", func() error { return op.store.Delete(op.ctx, reference.Key) })
	})
	if cause != nil {
		return op.fail(cause)
	}
	return nil
}

func (o *Owner) checkWritable() *fault.Error {
	if o.storage.options.ReadOnly {
		return fault.Invalid.Errorf("the storage was opened for reading only")
	}
	return nil
}
