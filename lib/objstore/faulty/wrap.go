package faulty

import (
	"bytes"
	"context"
	"io"
	"iter"
	"net/http"
	"testing/iotest"

	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Wrap injects the faults around a driver, with the errors that the S3 driver
// would give. There is no stall timer here: a stall lasts until the request's
// context ends. Of the statuses, 403 and 404 have their meaning and all others are transient.
func (in *Injector) Wrap(store objstore.Store) objstore.Store { return &wrapped{in, store} }

type wrapped struct {
	*Injector
	store objstore.Store
}

// around makes a request, unless its fault comes first.
func (w *wrapped) around(ctx context.Context, method, key string, apply func(Fault) error) error {
	f := w.arrive(method, key)
	e := &objstore.Error{Op: method, Key: key, Cause: fault.Transient.Errorf("injected fault")}
	e.Status, _ = f.status()
	e.NoEffect = f == Throttle || e.Status/100 == 4
	switch {
	case e.Status == http.StatusForbidden:
		e.Cause.Kind = fault.Unauthorized
	case e.Status == http.StatusNotFound:
		e.Cause.Kind = fault.Missing
	case e.Status != 0, f == Reset:
	case f == Stall:
		<-ctx.Done()
		e.Cause.Kind = fault.KindOf(ctx.Err())
	case f == LoseReply:
		_ = apply(f)
	case f == Swallow && method != http.MethodGet:
		return nil
	default:
		return apply(f)
	}
	return e
}

func (w *wrapped) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (etag string, err error) {
	err = w.around(ctx, http.MethodPut, key, func(f Fault) (err error) {
		if f == IgnoreCondition {
			opts.IfAbsent, opts.IfMatch = false, ""
		}
		etag, err = w.store.Put(ctx, key, body, opts)
		return err
	})
	return etag, err
}

func (w *wrapped) Delete(ctx context.Context, key string) error {
	return w.around(ctx, http.MethodDelete, key, func(Fault) error { return w.store.Delete(ctx, key) })
}

func (w *wrapped) List(ctx context.Context, prefix string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) {
		if err := w.around(ctx, "LIST", prefix, func(Fault) error { return nil }); err != nil {
			yield(objstore.Entry{}, err)
			return
		}
		w.store.List(ctx, prefix)(yield)
	}
}

func (w *wrapped) Get(ctx context.Context, key string, opts objstore.GetOptions) (object *objstore.Object, err error) {
	err = w.around(ctx, http.MethodGet, key, func(f Fault) (err error) {
		if object, err = w.store.Get(ctx, key, opts); err != nil || f != LoseReply && !f.touchesBody() {
			return err
		}
		defer object.Body.Close()
		body, err := io.ReadAll(object.Body)
		body, announced := f.damage(body)
		var received io.Reader = bytes.NewReader(body)
		switch f {
		case CutBody:
			received = io.MultiReader(received, iotest.ErrReader(fault.Transient.Errorf("injected fault")))
		case StallBody:
			received = io.MultiReader(received, stalled{ctx})
		}
		object.Body, object.Size = io.NopCloser(received), int64(announced)
		return err
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

type stalled struct{ ctx context.Context }

func (s stalled) Read([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}
