package cache

import (
	"context"
	"crypto/sha256"
	"iter"
	"slices"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// Remote finds the entries of other machines.
type Remote interface {
	// Fetch brings into the local store some of the objects that providers map a key of store.Builds or
	// store.Reuses to, the newest first, and returns their hashes. The first call passes a from of 0, and
	// each later one the next that it got, until that is 0. It maps no key. A failure is an answer of none.
	Fetch(ctx context.Context, area store.Area, key [32]byte, from int) (hashes []object.Hash, next int)
}

// FromProviders fetches the candidates for a key as they are needed.
func (c *Cache) FromProviders(ctx context.Context, area store.Area, key [32]byte) iter.Seq[object.Hash] {
	return func(yield func(object.Hash) bool) {
		for from, more := 0, c.Remote != nil; more; more = from > 0 {
			var hashes []object.Hash
			hashes, from = c.Remote.Fetch(ctx, area, key, from)
			for _, hash := range hashes {
				if !yield(hash) {
					return
				}
			}
		}
	}
}

// askProviders asks for the results of the local path sets that apply, and then tries the providers' path sets.
// Each push publishes its own index under the first key, so there may be many.
func (j *job) askProviders(unanswered []candidate, yield func(candidate) bool) {
	for _, found := range unanswered {
		if !j.askForResult(found, yield) {
			return
		}
	}
	tried := slices.Clone(j.local)
	for index := range j.FromProviders(j.ctx, store.Builds, j.key) {
		for _, set := range j.readIndex(index) {
			if slices.ContainsFunc(tried, set.equals) {
				continue
			}
			tried = append(tried, set)
			if found, applies := j.apply(set); applies && !j.askForResult(found, yield) {
				return
			}
		}
	}
}

func (j *job) askForResult(found candidate, yield func(candidate) bool) (more bool) {
	found.remote = true
	for found.result = range j.FromProviders(j.ctx, store.Reuses, found.key) {
		if j.mayRestore(found) && !yield(found) {
			return false
		}
	}
	return true
}

// adoptedKey maps to the same result as a second key, if that came from a provider.
func adoptedKey(key object.ReuseKey) object.ReuseKey {
	return sha256.Sum256(append([]byte("bobr-command-adopted"), key[:]...))
}

// adopt makes a provider's entry a local one, and returns the disk space that this took.
func (j *job) adopt(found candidate) (added int64) {
	w, err := j.Store.Begin(j.ctx)
	if err != nil {
		return 0
	}
	defer w.Close()
	if w.Map(store.Reuses, adoptedKey(found.key), found.result) == nil {
		_ = j.publish(w, found.set, found.key, found.result, false) // otherwise it is fetched again
	}
	return w.Added
}

// isForeign reports whether a result was made elsewhere: it is a provider's, was one's, or was imported.
func (j *job) isForeign(found candidate) bool {
	if found.remote {
		return true
	}
	adopted, _ := j.Store.Lookup(store.Reuses, adoptedKey(found.key))
	return adopted == found.result || !j.Store.IsOwnMapping(store.Reuses, found.key, found.result)
}

// mayRestore holds a foreign result to the rules of confinement, at every hit.
func (j *job) mayRestore(found candidate) bool {
	if !j.isForeign(found) {
		return true
	}
	outputs, err := tableOf(j.Store, found.result)
	if err != nil {
		return false
	}
	if path := j.firstForbidden(outputs); path != "" {
		j.forbidden = path
		return false
	}
	return true
}

// tableOf reads only the table of a result. Restoring verifies it with the rest.
func tableOf(s storage.Store, hash object.Hash) ([]output, error) {
	result, err := s.Open(hash)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	outputs, _, err := readTable(result, result.Size)
	return outputs, err
}
