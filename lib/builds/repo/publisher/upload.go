package publisher

import (
	"context"
	"errors"
	"slices"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

// upload sends what the bucket lacks.
type upload struct {
	*Repository
	present  inventory
	encoders encoders
	task     *observe.Task // counts what was sent
}

func (r *Repository) startUpload(ctx context.Context, selected, known contents) (*upload, error) {
	if r.opts.AssumeSingleWriter {
		if _, err := r.probe(ctx); err != nil {
			return nil, err
		}
	}
	present, err := r.listFor(ctx, selected, known)
	if err != nil {
		return nil, err
	}
	return &upload{r, present, newEncoders(observe.Start(ctx, "compressing", 0, 0)), observe.Start(ctx, "uploading", 0, 0)}, nil
}

func (u *upload) done() {
	u.encoders.task.Done()
	u.task.Done()
}

func (u *upload) lacks(key repoformat.Key) bool { return u.present.find(key) == nil }

// send stores a value. All but a locator are written once, and finding one in place is success.
func (u *upload) send(ctx context.Context, key repoformat.Key, body objstore.Body) error {
	opts := withHeaders(key.Namespace.Headers())
	opts.IfAbsent = key.Namespace != repoformat.Locators
	err := u.retrying(ctx, func() error {
		_, err := u.put(ctx, key.String(), body, opts)
		return err
	})
	switch {
	case err == nil:
		u.task.Add(1, body.Size())
	case errors.Is(err, fault.Conflict):
		return nil
	case errors.Is(err, fault.Unsupported):
		return singleWriterHint(err)
	}
	return err
}

// content sends fs-files before the manifests that name them.
func (u *upload) content(ctx context.Context, selected *part, how packing) error {
	if err := u.fsFiles(ctx, selected, how); err != nil {
		return err
	}
	return each(ctx, width, selected.objects.Len(), func(ctx context.Context, i int) error {
		key := repoformat.Objects.Key(selected.objects.At(i))
		if !u.lacks(key) {
			return nil
		}
		envelope, err := u.encoders.envelope(ctx, selected.producerOf(ctx, key.Hash))
		if err != nil {
			return err
		}
		defer envelope.discard()
		return u.send(ctx, key, envelope.body())
	})
}

func (u *upload) metadata(ctx context.Context, values metadata, slots []repoformat.Slot) error {
	var keys []repoformat.Key
	for _, slot := range slots {
		for _, key := range slot.Metadata() {
			if u.lacks(key) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return each(ctx, width, len(keys), func(ctx context.Context, i int) error {
		value, err := values.load(ctx, keys[i])
		if err != nil {
			return err
		}
		if err := u.send(ctx, keys[i], objstore.Bytes(value)); err != nil {
			return err
		}
		values.Remember(ctx, keys[i], value) // for publish
		return nil
	})
}
