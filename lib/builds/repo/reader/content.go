package reader

import (
	"context"
	"errors"
	"fmt"
	"io"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Object hands an object's content to consume, and reports false if no current
// slot lists it. After a broken transfer consume is called again from the start.
func (r *Repository) Object(ctx context.Context, hash object.Hash, consume func(*repoformat.Content) error) (listed bool, err error) {
	if _, listed, err = r.find(ctx, repoformat.ObjectLists, hash); !listed {
		return false, err
	}
	return true, r.envelope(ctx, repoformat.Objects.Key(hash), consume)
}

// envelope fetches one value of o/ or f/. Content that may be a decompression
// bomb is first hashed without being kept, and then fetched again.
func (r *Repository) envelope(ctx context.Context, key repoformat.Key, consume func(*repoformat.Content) error) error {
	err := r.download(ctx, key, consume)
	if errors.Is(err, repoformat.ErrUnproven) {
		err = r.downloadProven(ctx, key, consume)
	}
	switch {
	case errors.Is(err, fault.Missing):
		return fault.Corrupt.Errorf("%s is listed but absent: %v", key, err).
			WithHint("its publisher can restore it by running bobr-repo prepare again")
	case err != nil:
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (r *Repository) downloadProven(ctx context.Context, key repoformat.Key, consume func(*repoformat.Content) error) error {
	var proven repoformat.Header
	err := r.downloadAny(ctx, key, func(content *repoformat.Content) error {
		proven, content.Proven = content.Header, true
		hash, err := content.Hash(ctx)
		if err == nil && hash != key.Hash {
			return fault.Corrupt.Errorf("it expands to %d bytes that have another hash", content.DecodedSize)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.downloadAny(ctx, key, func(content *repoformat.Content) error {
		content.Proven = content.Header == proven
		if !content.Proven {
			return fault.Corrupt.Errorf("it changed between two downloads")
		}
		return consume(content)
	})
}

func (r *Repository) download(ctx context.Context, key repoformat.Key, consume func(*repoformat.Content) error) error {
	return r.downloadAny(ctx, key, unlessSuspect(consume))
}

func unlessSuspect(consume func(*repoformat.Content) error) func(*repoformat.Content) error {
	return func(content *repoformat.Content) error {
		if content.Suspect() {
			return repoformat.ErrUnproven
		}
		return consume(content)
	}
}

func (r *Repository) downloadAny(ctx context.Context, key repoformat.Key, consume func(*repoformat.Content) error) error {
	s, err := r.open(ctx)
	if err != nil {
		return err
	}
	return s.data.Retrying(ctx, r.opts.Network, func() error {
		return s.data.read(ctx, key.String(), objstore.GetOptions{}, func(object *objstore.Object) error {
			return r.decode(ctx, object.Body, key.Namespace, consume)
		})
	})
}

func (r *Repository) decode(ctx context.Context, envelope io.Reader, in repoformat.Namespace, consume func(*repoformat.Content) error) error {
	content, err := r.decoder.Open(ctx, envelope, in)
	if err != nil {
		return err
	}
	defer content.Close()
	return consume(content)
}
