package cache

import (
	"bytes"
	"errors"
	"iter"
	"strings"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/parallel"
)

// candidate is a result whose second key matches. Its object may yet be gone or damaged.
type candidate struct {
	set    pathSet
	index  object.Hash
	key    object.ReuseKey
	result object.Hash
	remote bool // the result came from a provider
}

// candidates tries the local path sets and results first, and only then asks the providers.
func (j *job) candidates() iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		var unanswered []candidate
		index, _ := j.Store.Lookup(store.Builds, j.key)
		j.local = j.readIndex(index)
		for _, set := range j.local {
			found, applies := j.apply(set)
			if !applies {
				continue
			}
			var mapped bool
			found.index = index
			found.result, mapped = j.Store.Lookup(store.Reuses, found.key)
			if mapped && j.mayRestore(found) && !yield(found) {
				return
			}
			unanswered = append(unanswered, found)
		}
		if j.Remote != nil {
			j.askProviders(unanswered, yield)
		}
	}
}

// readIndex takes an absent or damaged index for an empty one.
func (j *job) readIndex(hash object.Hash) []pathSet {
	if hash.IsZero() {
		return nil
	}
	data, err := j.Store.Read(hash, maxIndexBytes)
	if err != nil {
		return nil
	}
	sets, _ := decodeIndex(data)
	if j.latest == nil && len(sets) > 0 {
		j.latest = &sets[0]
	}
	return sets
}

var errDoesNotApply = errors.New("the path set does not apply")

// apply works out the second key of a path set, unless some path has another type than it expects.
func (j *job) apply(set pathSet) (candidate, bool) {
	facts, err := set.decode()
	if err != nil {
		return candidate{}, false
	}
	states := make([]state, len(facts))
	err = j.inBatches(len(facts), func(from, to int) error { return j.answer(facts[from:to], states[from:to]) })
	if err != nil {
		return candidate{}, false
	}
	return candidate{set: set, key: set.stateKey(j.key, states)}, true
}

// answer fills in the states of facts, which are in the order of their paths. A compiler
// looks for many headers in directories that do not exist, and one look settles all of those.
func (j *job) answer(facts []fact, states []state) error {
	lookedAt, missing := "", ""
	for i, f := range facts {
		if f.kind == typeFact && f.entryType() == absent {
			dir := f.path[:max(0, strings.LastIndexByte(f.path, '/'))]
			known := missing != "" && within(dir, missing)
			if !known && dir != "" && dir != lookedAt && i+1 < len(facts) && within(facts[i+1].path, dir) {
				lookedAt = dir
				known = j.stateOf(fact{path: dir}) == absentState
				if known {
					missing = dir
				}
			}
			if known {
				states[i] = absentState
				continue
			}
		}
		states[i] = j.stateOf(f)
		if !f.holds(states[i]) {
			return errDoesNotApply
		}
	}
	return nil
}

// inBatches calls do for ranges that cover the indices below n. Waking other threads pays only for a long loop.
func (j *job) inBatches(n int, do func(from, to int) error) error {
	const batch = 1000
	if n <= batch {
		return do(0, n)
	}
	return parallel.Each(j.ctx, (n+batch-1)/batch, func(i int) error { return do(i*batch, min(n, (i+1)*batch)) })
}

// publish maps both keys, the second first. The index is read anew, since others may have added to it while the command ran.
// The path set of a private run tells of private files, so its index is private too, and the next public run starts a new one.
func (j *job) publish(w *storage.Writer, set pathSet, key object.ReuseKey, result object.Hash, private bool) error {
	if err := w.Map(store.Reuses, key, result); err != nil {
		return err
	}
	earlier, _ := j.Store.Lookup(store.Builds, j.key)
	if !private && j.Store.IsPrivate(earlier) {
		earlier = object.Hash{}
	}
	index, err := w.Add(j.ctx, bytes.NewReader(encodeIndex(set, j.readIndex(earlier))), private)
	if err != nil {
		return err
	}
	return w.Map(store.Builds, j.key, index)
}
