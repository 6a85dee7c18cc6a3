// Package provider brings results from other stores and from signed repositories
// into the working store. Their answers for keys are believed; their content is
// always verified, and afterwards belongs to the working store alone.
package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/singleflight"

	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/space"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Set is the providers of a run, in declared order. It is safe for concurrent
// use, and a nil Set has none. An error from its methods must fail the run: a
// provider that is merely down or damaged is warned about and passed over.
type Set struct {
	working           *store.Store
	pools             *limit.Pools
	run               *runlog.Run
	entries           []secondary.Entry // with resolved stores
	mappings, content []*provider
	backends          []*shared

	// alone makes every problem an error, since no other provider and no builder can step in.
	alone bool
	// forCache makes invalid metadata an outage, since the command cache never fails a build.
	forCache bool

	imports singleflight.Group
	claims  claims
	space   space.Guard
}

// provider is one entry of the configuration.
type provider struct {
	name      string
	transport transport
	*shared
}

// shared is what the entries for one store or URL have in common.
type shared struct {
	backend
	identity string
	unopened error // why there is no backend

	mu     sync.Mutex
	outage error // once set, the backend is not asked again
}

// transport is how content arrives. The names are logged.
type transport string

const (
	byHardlink transport = "hardlink"
	byCopy     transport = "copy"
	byDownload transport = "download"
)

// backend is a store or a repository. What it lacks is no error.
type backend interface {
	answers(ctx context.Context, in mappingKind, key [32]byte) ([]object.Hash, error)
	// offer returns nil if the backend lacks the object.
	offer(ctx context.Context, hash object.Hash, by transport) (*offer, error)
	// readFile hands over the unverified content of a file object, again after a broken transfer.
	readFile(ctx context.Context, hash object.Hash, consume func(content io.Reader, size int64) error) (found bool, err error)
	// files admits those of the fs-files that it has, and reports each to got, concurrently.
	files(ctx context.Context, wanted []object.FsFileHash, by transport, got func(object.FsFileHash, int64)) error

	allObjects(ctx context.Context) ([]object.Hash, error)
	// allMappings lists the records of one key in order of priority.
	allMappings(ctx context.Context, in mappingKind) ([]store.Mapping, error)

	// isOurs reports whether an error lies with this machine and not with the backend.
	isOurs(error) bool
	close()
}

// offer is an object that is within reach and not verified yet.
type offer struct {
	path    string
	admit   func() (ondisk.Summary, error)
	discard func()
}

// Close releases the providers' stores and connections.
func (s *Set) Close() {
	if s == nil {
		return
	}
	for _, b := range s.backends {
		if b.unopened == nil {
			b.close()
		}
	}
}

// ask puts one question to a provider, and returns only a failure that must end the run.
func (s *Set) ask(ctx context.Context, p *provider, question func() error) error {
	if outage := p.currentOutage(); outage != nil {
		if s.alone {
			return outage
		}
		return nil
	}
	err := p.unopened
	if err == nil {
		err = question()
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	metadata, inMetadata := errors.AsType[*reader.MetadataError](err)
	unreachable := inMetadata || p.unopened != nil
	err = fmt.Errorf("%s: %w", s.describe(p), err)
	if inMetadata && metadata.Invalid() && !s.forCache || !unreachable && p.isOurs(err) {
		return err
	}
	down := unreachable || fault.KindOf(err).Temporary()
	known := down && !p.noteOutage(err)
	switch {
	case s.alone:
		return err
	case !down:
		s.warn(ctx, p.name, err.Error())
	case !known:
		s.warn(ctx, p.name, err.Error()+"; going on without it")
	}
	return nil
}

func (s *Set) warn(ctx context.Context, name, message string) {
	s.run.Log(ctx, runlog.Event{Level: runlog.Warn, Op: "provider", Message: message, Details: runlog.Details{"provider": name}})
}

func (s *Set) describe(p *provider) string {
	if s.alone {
		return p.identity
	}
	return fmt.Sprintf("provider %q (%s)", p.name, p.identity)
}

func (b *shared) noteOutage(err error) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.outage == nil
	if first {
		b.outage = err
	}
	return first
}

func (b *shared) currentOutage() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outage
}
