package publisher

import (
	"context"
	"crypto/rand"
	"errors"

	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// probe reports whether the server honours conditional writes, and adapts the store to its ways.
func (r *Repository) probe(ctx context.Context) (honoured bool, err error) {
	var store objstore.Store
	err = r.retrying(ctx, func() (err error) {
		store, err = objstore.ProbeSwap(ctx, r.store, "ctl/probe-"+rand.Text())
		return err
	})
	switch {
	case err == nil:
		r.store = store
		return true, nil
	case !errors.Is(err, fault.Unsupported):
		return false, err
	case !r.opts.AssumeSingleWriter:
		return false, singleWriterHint(err)
	}
	r.store = unconditional{r.store}
	return false, nil
}

func singleWriterHint(err error) error {
	return fault.Unsupported.Errorf("%w", err).WithHint("if only one bobr-repo command ever writes at a time, add --assume-single-writer")
}

// unconditional leaves out the conditions, which some servers refuse outright.
type unconditional struct{ objstore.Store }

func (u unconditional) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (string, error) {
	opts.IfAbsent, opts.IfMatch = false, ""
	return u.Store.Put(ctx, key, body, opts)
}
