package reader

import (
	"context"
	"crypto/sha256"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
)

// Metadata returns a verified index or list. Its error is a *MetadataError.
func (r *Repository) Metadata(ctx context.Context, key repoformat.Key) ([]byte, error) {
	from, err := r.data(ctx)
	if err != nil {
		return nil, err
	}
	defer r.forgetExcess(key)
	return r.metadata.of(key).get(ctx, func() ([]byte, error) {
		if key.Hash == sha256.Sum256(nil) {
			return nil, nil // the digest says all
		}
		data, err := r.cachedValue(ctx, from, key, repoformat.MaxMetadata, metadataOf(key), func(data []byte) error { return repoformat.CheckMetadata(key, data) })
		if err != nil {
			return nil, &MetadataError{Key: key.String(), Err: err}
		}
		return data, nil
	})
}

// Remember caches an index or list that the caller has just uploaded.
func (r *Repository) Remember(ctx context.Context, key repoformat.Key, data []byte) {
	r.warnUncached(ctx, r.cache.write(entryOf(key), data))
}

// maxRetired bounds what stays in memory of retired slots, of which a busy repository has hundreds.
const maxRetired = 16 << 20

func (r *Repository) forgetExcess(key repoformat.Key) {
	s := r.snapshot.peek()
	if s == nil || slices.ContainsFunc(s.current, func(slot repoformat.Slot) bool {
		keys := slot.Metadata()
		return slices.Contains(keys[:], key)
	}) {
		return
	}
	if r.retiredBytes.Add(int64(len(r.metadata.of(key).peek()))) > maxRetired {
		r.metadata.forget(key)
	}
}

// cachedValue returns a value that passes check, from the cache or else from the repository.
func (r *Repository) cachedValue(ctx context.Context, from *Location, key repoformat.Key, limit int64, read wholeReader, check func([]byte) error) ([]byte, error) {
	data, ok := r.cache.read(ctx, entryOf(key), limit)
	if ok && check(data) == nil {
		return data, nil
	}
	r.cache.remove(entryOf(key))
	data, err := from.load(ctx, r.opts.Network, key.String(), read)
	if err != nil {
		return nil, err
	}
	if err := check(data); err != nil {
		return nil, err
	}
	if r.opts.Fetched != nil {
		r.opts.Fetched(ctx, key.String(), len(data))
	}
	r.warnUncached(ctx, r.cache.write(entryOf(key), data))
	return data, nil
}

// Current returns the indexes or lists of one namespace in the current slots, newest first.
func (r *Repository) Current(ctx context.Context, in repoformat.Namespace) (values [][]byte, err error) {
	err = r.eachCurrent(ctx, in, func(_ repoformat.Key, data []byte) bool {
		values = append(values, data)
		return true
	})
	return values, err
}

// eachCurrent fetches no more values than visit asks for.
func (r *Repository) eachCurrent(ctx context.Context, in repoformat.Namespace, visit func(repoformat.Key, []byte) (more bool)) error {
	s, err := r.open(ctx)
	if err != nil {
		return err
	}
	for _, slot := range s.current {
		for _, key := range slot.Metadata() {
			if key.Namespace != in {
				continue
			}
			if data, err := r.Metadata(ctx, key); err != nil || !visit(key, data) {
				return err
			}
		}
	}
	return nil
}

// Candidates returns the answers for a key in the build or reuse indexes, best first.
func (r *Repository) Candidates(ctx context.Context, in repoformat.Namespace, key [32]byte) (found []object.Hash, err error) {
	err = r.eachCurrent(ctx, in, func(_ repoformat.Key, index []byte) bool {
		found = append(found, repoformat.Index(index).Lookup(key)...)
		return true
	})
	return repoformat.Unique(found), err
}

// listing is a hash's place in the newest current list that has it.
type listing struct {
	list     repoformat.Key
	at, size int
}

func (r *Repository) find(ctx context.Context, in repoformat.Namespace, hash [32]byte) (l listing, listed bool, err error) {
	err = r.eachCurrent(ctx, in, func(key repoformat.Key, list []byte) bool {
		l = listing{list: key, size: repoformat.List(list).Len()}
		l.at, listed = repoformat.List(list).Find(hash)
		return !listed
	})
	return l, listed, err
}
