// Package reader reads a signed repository over HTTPS, S3 or the file system.
// It verifies the master and the metadata, caches them, and refuses a rollback.
// It decodes content, but whoever keeps that content must check its hash.
package reader

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

// Options say where a repository is and whom to believe.
type Options struct {
	Master    *url.URL // from ParseMaster
	Keys      []ed25519.PublicKey
	CABundle  string
	MinSerial uint64
	Cache     string // holds the metadata of all repositories; "" keeps none
	Network   *network.Pool

	// MasterWait, if set, bounds the time for the master with all its retries.
	MasterWait time.Duration

	// Origin, if set, is read in place of Master, which then only selects the
	// cache. No CDN lies in between, so an old master is an error, not a warning.
	Origin *Location

	// Decoder, if set, opens envelopes in place of a new one.
	Decoder *repoformat.Decoder

	// Warn receives warnings in place of the context's observer.
	Warn func(ctx context.Context, message string)
	// Fetched, if set, hears of each master, index, list and locator downloaded.
	Fetched func(ctx context.Context, key string, bytes int)
}

// Repository is one snapshot of a repository, taken at its first use. It is safe for concurrent use.
type Repository struct {
	opts    Options
	cache   cache
	decoder *repoformat.Decoder

	origin   lazy[*Location]
	snapshot lazy[*snapshot]
	metadata lazies[[]byte]
	locators lazies[*repoformat.Locator]

	filesNeeded  atomic.Int64
	retiredBytes atomic.Int64
	warned       sync.Map // of the subjects of warnOnce
}

// New returns a repository without touching the network or the disk.
func New(opts Options) *Repository {
	return &Repository{opts: opts, cache: cacheOf(opts.Cache, opts.Master), decoder: cmp.Or(opts.Decoder, repoformat.NewDecoder())}
}

// Close drops idle connections.
func (r *Repository) Close() {
	if origin := r.origin.peek(); origin != nil && origin != r.opts.Origin {
		origin.Close()
	}
}

func (r *Repository) warnOnce(ctx context.Context, subject, format string, args ...any) {
	if _, repeated := r.warned.LoadOrStore(subject, true); repeated {
		return
	}
	if r.opts.Warn == nil {
		observe.Warnf(ctx, format, args...)
		return
	}
	r.opts.Warn(ctx, fmt.Sprintf(format, args...))
}

// MetadataError is a master, index or list that could not be had.
type MetadataError struct {
	Key string
	Err error

	unpublished bool // there is no master, and this reader knows of none that there was
}

func (e *MetadataError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *MetadataError) Unwrap() error { return e.Err }

// Invalid reports whether the repository answered, but wrongly. Otherwise it was out of reach, or is still empty.
func (e *MetadataError) Invalid() bool {
	return errors.Is(e.Err, fault.Corrupt) || (errors.Is(e.Err, fault.Missing) && !e.unpublished)
}

// IsLocal reports whether err lies with this machine or the caller, so that
// another way to the same content would fail too.
func IsLocal(err error) bool {
	kind := fault.KindOf(err)
	_, fromSource := errors.AsType[*objstore.Error](err)
	return kind == fault.Cancelled || !fromSource && (kind == fault.Local || kind == fault.Unsupported)
}
