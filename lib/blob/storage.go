// Package blob stores immutable objects and hands back only verified bytes. It
// is the one retry loop around object storage, works within fixed budgets, and
// cannot list: every key it touches is one that its caller recorded.
//
// Open a Storage, take an Owner from it, and Read. A writer first calls
// Establish and Probe, then Create.
package blob

import (
	"container/list"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
	"bobr/lib/objstore"
)

// DefaultAlias names the directory that serves when no owner is configured.
const DefaultAlias = "local"

// descriptorsPerOperation are a file or connection for the object, and a file to spool it in.
const descriptorsPerOperation = 2

// Options configure a Storage. Start from DefaultOptions: zero is never "unlimited".
type Options struct {
	Files      []string // owner files; the first receives new uploads
	DefaultDir string   // the owner when there are no files
	ReadOnly   bool     // refuse writes, and use an owner's read endpoint

	Concurrency int   // operations at once
	SpoolBytes  int64 // object bytes held at once

	// DirConcurrency, if not 0, replaces Concurrency when every owner is a directory.
	DirConcurrency int

	// The budget of each operation. An earlier deadline of its context also holds.
	Requests int
	Timeout  time.Duration
	Stall    time.Duration // how long no byte may move
	Backoff  time.Duration // the first pause; it doubles, up to eight times this

	// Wrap, if set, is put around each driver. Tests inject faults with it.
	Wrap func(objstore.Store) objstore.Store
}

// DefaultOptions returns the default pool and budget for these owners.
func DefaultOptions(files []string, defaultDir string) Options {
	return Options{
		Files: files, DefaultDir: defaultDir,
		Concurrency: 32, SpoolBytes: 256 << 20,
		Requests: 3, Timeout: 120 * time.Second, Stall: 15 * time.Second, Backoff: 100 * time.Millisecond,
	}
}

func (o Options) check() error {
	fewestRequests := int64(createRequests)
	if o.ReadOnly {
		fewestRequests = 1
	}
	return ref.CheckRanges(
		ref.Range{Name: "concurrency", Value: int64(o.Concurrency), Low: 1, High: 256},
		ref.Range{Name: "the spool's size in bytes", Value: o.SpoolBytes, Low: 1, High: 1 << 30},
		ref.Range{Name: "the allowance of requests", Value: int64(o.Requests), Low: fewestRequests, High: 32},
		ref.Range{Name: "the deadline in milliseconds", Value: o.Timeout.Milliseconds(), Low: 1, High: 600_000},
		ref.Range{Name: "the stall limit in milliseconds", Value: o.Stall.Milliseconds(), Low: 1, High: 120_000},
		ref.Range{Name: "the back-off in nanoseconds", Value: o.Backoff.Nanoseconds(), Low: 1, High: int64(time.Minute)},
	)
}

// Storage is the owners of a process, with the pool and the cache that they share.
type Storage struct {
	options Options
	owners  []*Owner
	pool    pool
	cache   cache
}

// Open reads the owner files. It touches no bucket or directory.
func Open(options Options) (*Storage, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	s := &Storage{options: options, cache: cache{entries: map[cacheKey]*list.Element{}}}
	if len(options.Files) == 0 {
		s.add(ownerConfig{Provider: providerDir, Alias: DefaultAlias, Path: options.DefaultDir})
	}
	for _, file := range options.Files {
		config, err := readOwnerFile(file)
		if err != nil {
			return nil, err
		}
		if twin := s.find(config.Alias); twin != nil {
			return nil, fault.Invalid.Errorf("%s and %s both define the alias %s", twin.config.file, file, config.Alias)
		}
		s.add(config)
	}
	if options.DirConcurrency > 0 && !slices.ContainsFunc(s.owners, func(o *Owner) bool { return o.config.Provider != providerDir }) {
		s.options.Concurrency = options.DirConcurrency
	}
	s.options.Concurrency = fdlimit.Tasks(s.options.Concurrency, descriptorsPerOperation)
	s.pool = pool{semaphore.NewWeighted(int64(s.options.Concurrency)), semaphore.NewWeighted(options.SpoolBytes)}
	return s, nil
}

func (s *Storage) add(config ownerConfig) {
	owner := &Owner{storage: s, config: config}
	owner.driver, owner.unusable = config.driver(s.options)
	owner.store = owner.driver
	if s.options.Wrap != nil && owner.unusable == nil {
		owner.store = s.options.Wrap(owner.driver)
	}
	s.owners = append(s.owners, owner)
}

func (s *Storage) find(alias string) *Owner {
	for _, owner := range s.owners {
		if owner.Alias() == alias {
			return owner
		}
	}
	return nil
}

// Default returns the owner of new uploads.
func (s *Storage) Default() (*Owner, error) { return s.Owner(s.owners[0].Alias()) }

// Owner returns the owner of that alias. Its credentials' variables must be set.
func (s *Storage) Owner(alias string) (*Owner, error) {
	owner := s.find(alias)
	if owner == nil {
		var known []string
		for _, owner := range s.owners {
			known = append(known, owner.Alias())
		}
		alias, _ = ref.Ref{Alias: alias}.Shown()
		return nil, fault.Invalid.Errorf("no storage has the alias %s (configured: %s)", alias, strings.Join(known, ", ")).
			WithHint("name its owner file with --storage or BOBR_STORAGE; the alias %s is the default when neither is set", DefaultAlias)
	}
	if owner.unusable != nil {
		return nil, owner.unusable
	}
	return owner, nil
}

// Bound returns the owner of that alias, if it is still the place that was recorded.
func (s *Storage) Bound(ctx context.Context, alias string, recorded ref.Binding) (*Owner, error) {
	owner, err := s.Owner(alias)
	if err != nil {
		return nil, err
	}
	if err := owner.CheckBinding(ctx, recorded); err != nil {
		return nil, err
	}
	return owner, nil
}

// Concurrency is the number of operations that run at once; more callers wait.
func (s *Storage) Concurrency() int { return s.options.Concurrency }

// Close drops idle connections.
func (s *Storage) Close() {
	for _, owner := range s.owners {
		if closer, ok := owner.driver.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}
