package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// importsAtOnce hides the latency of many small objects; the pools bound the real work.
const importsAtOnce = 16

// Import says what to take from one store or repository.
type Import struct {
	From     secondary.Backend
	Cache    string   // for a repository's metadata; "" means the working store's
	Objects  []string // hashes or, from a store, ref names and prefixes too
	All      bool
	Mappings bool // believe its keys for the imported objects
	Keep     bool // spare them from collection
}

// Imported is an object that is now complete, and what had to be stored for that.
type Imported struct {
	Hash    object.Hash `json:"object_hash"`
	Outcome string      `json:"outcome"` // "imported" or "already_present"
	Files   int64       `json:"files"`
	Bytes   int64       `json:"bytes"`
}

// Into runs the import. An object that cannot be had does not stop the others:
// the results come with the error. They are durable once working is synced.
func (i Import) Into(ctx context.Context, working *store.Store) ([]Imported, error) {
	config := secondary.Config{RepositoryCache: i.Cache, Providers: []secondary.Entry{{Name: "from", Capability: secondary.Content, Backend: i.From}}}
	s, err := open(ctx, &Set{working: working, pools: limit.New(parallel.Limits{}), run: new(runlog.Run), alone: true}, config)
	if err != nil {
		return nil, errors.Unwrap(err) // the provider's made-up name would mean nothing
	}
	defer s.Close()
	hashes, err := i.hashes(ctx, s)
	if err != nil {
		return nil, err
	}
	results, failure := i.objects(ctx, s, hashes)
	if i.Mappings && len(results) > 0 && ctx.Err() == nil {
		failure = errors.Join(failure, s.takeMappings(ctx, results))
	}
	return results, failure
}

func (i Import) hashes(ctx context.Context, s *Set) (hashes []object.Hash, err error) {
	from := s.content[0]
	if i.All {
		err = s.ask(ctx, from, func() (err error) {
			hashes, err = from.allObjects(ctx)
			return err
		})
		return hashes, err
	}
	for _, text := range i.Objects {
		hash, err := object.Parse[object.Hash](text)
		if other, isStore := from.backend.(*local); err != nil && isStore {
			hash, err = other.from.ResolveWhole(text)
		}
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, hash)
	}
	return repoformat.Unique(hashes), nil
}

func (i Import) objects(ctx context.Context, s *Set, hashes []object.Hash) ([]Imported, error) {
	task := observe.Start(ctx, "objects", int64(len(hashes)), 0)
	defer task.Done()
	results, errs := make([]Imported, len(hashes)), make([]error, len(hashes))
	var group errgroup.Group
	group.SetLimit(importsAtOnce)
	for n, hash := range hashes {
		group.Go(func() error {
			errs[n] = ctx.Err()
			if errs[n] == nil {
				results[n], errs[n] = i.object(ctx, s, hash)
			}
			task.Add(1, results[n].Bytes)
			return nil
		})
	}
	_ = group.Wait()
	results = slices.DeleteFunc(results, func(r Imported) bool { return r.Outcome == "" })
	switch errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) {
	case 0:
		return results, nil
	case 1:
		return results, errs[0]
	}
	return results, fmt.Errorf("%d of %d objects were not imported; the first: %w", len(errs), len(hashes), errs[0])
}

func (i Import) object(ctx context.Context, s *Set, hash object.Hash) (Imported, error) {
	t, err := s.obtain(ctx, hash)
	switch from := s.content[0].identity; {
	case err != nil:
		return Imported{}, err
	case t.lacking > 0:
		return Imported{}, fault.Missing.Errorf("%s lacks %d files of fs-tree %s", from, t.lacking, hash).
			WithHint("import it from elsewhere; the files that did arrive are not fetched again")
	case !t.complete:
		return Imported{}, fault.Missing.Errorf("%s does not have object %s", from, hash).WithHint("check the hash, and that it was published")
	}
	if err := s.working.Publish(ctx, store.Publication{Hash: hash, Keep: i.Keep}); err != nil {
		return Imported{}, err
	}
	result := Imported{hash, "imported", t.files.Load(), t.bytes.Load()}
	if len(t.used) == 0 {
		result.Outcome = "already_present"
	}
	return result, nil
}

// takeMappings gives each key its best imported candidate, unless the working store has a result of its own.
func (s *Set) takeMappings(ctx context.Context, imported []Imported) error {
	here := map[object.Hash]bool{}
	for _, result := range imported {
		here[result.Hash] = true
	}
	for _, in := range []mappingKind{reuseKeys, buildKeys} {
		var records []store.Mapping
		err := s.ask(ctx, s.content[0], func() (err error) {
			records, err = s.content[0].allMappings(ctx, in)
			return err
		})
		for _, record := range records {
			if err == nil && here[record.Object] {
				err = s.takeMapping(ctx, in, record)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) takeMapping(ctx context.Context, in mappingKind, record store.Mapping) error {
	if own, ok, _ := s.working.ReadLink(in.area(), object.Digest(record.Key).String()); ok {
		if complete, err := s.working.Complete(ctx, own); complete || err != nil {
			return err
		}
	}
	publication := store.Publication{Hash: record.Object, Build: record.Key}
	if in == reuseKeys {
		publication = store.Publication{Hash: record.Object, Reuses: []object.ReuseKey{record.Key}}
	}
	return s.working.Publish(ctx, publication)
}
