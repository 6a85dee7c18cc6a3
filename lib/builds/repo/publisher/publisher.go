// Package publisher creates, extends, inspects and collects a repository in a
// bucket or a directory. Content goes first, then metadata, and the signed master
// last, so that no master ever names what is not there.
package publisher

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/repo/address"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/objstore/drivers"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

const (
	// width is how many requests run at once. Most values are small, so latency,
	// or a directory's flushes, would otherwise set the pace.
	width = 32
	// slotsAtOnce is lower, since the lists of each slot may be large.
	slotsAtOnce = 6
)

// Options name a repository and whom to believe about it.
type Options struct {
	Repository string // s3://bucket[/prefix], a file:// URL or a directory
	MasterURL  string // where readers find the master; optional beside Repository
	Keys       []ed25519.PublicKey
	CABundle   string
	Cache      string // for metadata; "" keeps none

	// AssumeSingleWriter goes on, without a lock, where conditional writes do not work.
	AssumeSingleWriter bool
}

// Repository is a repository as its publishers see it.
type Repository struct {
	opts    Options
	master  *url.URL
	at      *reader.Location // nil when there is only the master's URL
	store   objstore.Store
	network *network.Pool
	now     func() time.Time
}

// Open checks the options and sends no request.
func Open(opts Options) (r *Repository, err error) {
	r = &Repository{opts: opts, now: time.Now}
	r.network = network.NewPool(parallel.Limits{PerHostDefault: width})
	if opts.Repository != "" {
		root, err := rootURL(opts.Repository)
		if err != nil {
			return nil, fault.Invalid.Errorf("--repository: %w", err).WithHint("give s3://bucket[/prefix] or a directory")
		}
		if r.at, err = reader.Locate(root, opts.CABundle); err != nil {
			return nil, err
		}
		r.store, r.master = r.at.Store, root.JoinPath(repoformat.MasterKey)
	}
	if opts.MasterURL != "" {
		if r.master, err = reader.ParseMaster(opts.MasterURL); err != nil {
			return nil, fault.Invalid.Errorf("--master-url: %w", err)
		}
	}
	return r, nil
}

func rootURL(text string) (root *url.URL, err error) {
	if address.IsURL(text) {
		root, err = address.Parse(text, drivers.Schemes()...)
	} else {
		root, err = address.OfPath(text)
	}
	if err == nil && !strings.HasSuffix(root.Path, "/") {
		root = root.JoinPath("/")
	}
	return root, err
}

// Close drops idle connections.
func (r *Repository) Close() {
	if r.at != nil {
		r.at.Close()
	}
}

// state is the repository at one moment.
type state struct {
	*reader.Repository
	master *repoformat.Master // nil before the first publication
	etag   string
}

func (r *Repository) read(ctx context.Context) (s state, err error) {
	s.Repository = reader.New(reader.Options{
		Master: r.master, Origin: r.at, Keys: r.opts.Keys, CABundle: r.opts.CABundle, Cache: r.opts.Cache, Network: r.network,
	})
	s.master, s.etag, err = s.Master(ctx)
	switch {
	case errors.Is(err, fault.Missing) && r.at != nil:
		return s, nil
	case errors.Is(err, objstore.ErrNoBucket):
		return s, fault.Invalid.Errorf("%w", err).WithHint("check the name, or create it with `bobr-repo init`")
	}
	return s, err
}

// unchanged reports whether the master is still that of s.
func (r *Repository) unchanged(ctx context.Context, s state) (bool, error) {
	now, err := r.read(ctx)
	return err == nil && now.master != nil && now.master.Hash == s.master.Hash, err
}

// unexpired leaves out the slots that no reader may still be using. That they
// need not be whole is the way out for a repository that has lost content for good.
func (r *Repository) unexpired(slots []repoformat.Slot) []repoformat.Slot {
	now := uint64(r.now().Unix())
	return slices.DeleteFunc(slices.Clone(slots), func(slot repoformat.Slot) bool { return slot.Expired(now) })
}

// each runs jobs, at most limit at a time, starting them in order.
func each(ctx context.Context, limit, n int, job func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return job(running, i) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func eachSlot(ctx context.Context, slots []repoformat.Slot, job func(ctx context.Context, i int, slot repoformat.Slot) error) error {
	return each(ctx, slotsAtOnce, len(slots), func(ctx context.Context, i int) error { return job(ctx, i, slots[i]) })
}

func (r *Repository) retrying(ctx context.Context, attempt func() error) error {
	return r.at.Retrying(ctx, r.network, attempt)
}

func (r *Repository) put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (string, error) {
	observe.Tracef(ctx, "PUT %s%s, %d bytes", r.at.URL, key, body.Size())
	observe.Count(ctx, "repository_requests", 1)
	observe.Count(ctx, "repository_sent_bytes", body.Size())
	opts.Checksum = true
	return r.store.Put(ctx, key, body, opts)
}

func withHeaders(h repoformat.Headers) objstore.PutOptions {
	return objstore.PutOptions{ContentType: h.ContentType, CacheControl: h.CacheControl}
}
