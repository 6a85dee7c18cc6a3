package publisher

import (
	"context"
	"errors"
	"io"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Selection says what leaves the store. Objects go with their fs-files and the
// keys that map to them, and never with what they were built from.
type Selection struct {
	Names []string // refs, hashes or prefixes
	Built bool     // every result of a builder, and the command cache
	All   bool     // everything, Sources too
}

// part is the selected part of a store.
type part struct {
	contents
	from  *store.Store
	trees []tree
	made  map[object.Hash]func(io.Writer) error // the objects that are made for the repository alone
}

// tree is an fs-tree's distinct files, in order of their first paths.
type tree struct {
	hash  object.Hash
	files []object.FsFileHash
}

func (sel Selection) of(ctx context.Context, from *store.Store) (*part, error) {
	builds, err := from.Mappings(store.Builds)
	if err != nil {
		return nil, err
	}
	reuses, err := from.Mappings(store.Reuses)
	if err != nil {
		return nil, err
	}
	named, others, err := sel.objects(from, slices.Concat(builds, reuses))
	if err != nil {
		return nil, err
	}
	others = slices.Concat(others, companions(builds, named), companions(reuses, named))
	p := &part{from: from, made: map[object.Hash]func(io.Writer) error{}}
	if others, err = p.withoutPrivate(ctx, named, others); err != nil {
		return nil, err
	}
	if err := p.take(ctx, named, others); err != nil {
		return nil, err
	}
	p.builds, p.reuses = p.index(builds), p.index(reuses)
	var files []object.FsFileHash
	if sel.All {
		files, err = from.AllFsFiles()
	} else {
		for _, t := range p.trees {
			files = append(files, t.files...)
		}
	}
	p.files = repoformat.NewList(files)
	return p, err
}

func (sel Selection) objects(from *store.Store, mappings []store.Mapping) (named, others []object.Hash, err error) {
	for _, name := range sel.Names {
		hash, err := from.ResolveWhole(name)
		if err != nil {
			return nil, nil, err
		}
		named = append(named, hash)
	}
	if sel.All {
		others, err = from.Hashes(store.Objects)
	}
	for _, mapping := range mappings {
		if sel.Built && mapping.Key != mapping.Object {
			others = append(others, mapping.Object)
		}
	}
	return named, others, err
}

// companions returns the cache's entries behind the named outputs of `bobr-realize exec`, without which nobody would get a hit.
func companions(mappings []store.Mapping, named []object.Hash) (entries []object.Hash) {
	isNamed, wanted := map[object.Hash]bool{}, map[[32]byte]bool{}
	for _, hash := range named {
		isNamed[hash] = true
	}
	for _, mapping := range mappings {
		if isNamed[mapping.Object] {
			wanted[object.Companion(mapping.Key)] = true
		}
	}
	for _, mapping := range mappings {
		if wanted[mapping.Key] {
			entries = append(entries, mapping.Object)
		}
	}
	return entries
}

// take insists on the named objects. Of the others it leaves out what is incomplete, as collection may leave it.
func (p *part) take(ctx context.Context, named, others []object.Hash) error {
	var taken []object.Hash
	var incomplete int
	named = repoformat.Unique(named)
	for i, hash := range repoformat.Unique(slices.Concat(named, others)) {
		switch err := p.examine(ctx, hash); {
		case err == nil:
			taken = append(taken, hash)
		case errors.Is(err, fault.Missing) && i >= len(named):
			incomplete++
		default:
			return err
		}
	}
	if incomplete > 0 {
		observe.Warnf(ctx, "leaving out %d objects that are not complete in the store", incomplete)
	}
	p.objects = repoformat.NewList(taken)
	return nil
}

func (p *part) examine(ctx context.Context, hash object.Hash) error {
	kind, files, err := p.from.FsFilesOf(ctx, hash)
	if err != nil || kind != store.FsTree {
		return err
	}
	if err := p.from.RequireComplete(ctx, hash); err != nil {
		return err
	}
	p.trees = append(p.trees, tree{hash, repoformat.Unique(files)})
	return nil
}

func (p *part) index(mappings []store.Mapping) repoformat.Index {
	var records []repoformat.Record
	for _, mapping := range mappings {
		if _, taken := p.objects.Find(mapping.Object); taken {
			records = append(records, repoformat.Record(mapping))
		}
	}
	return repoformat.NewIndex(records)
}
