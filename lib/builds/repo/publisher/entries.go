package publisher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/bundle"
	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// This file has what is particular to the objects of the command cache.

// minBundled is more than the two objects of one command, which a reader fetches singly anyway.
const minBundled = 3

func (p *part) cache() storage.Store { return storage.Store{Dir: p.from.Dir()} }

// withoutPrivate leaves the private entries out of others, and refuses a named one.
func (p *part) withoutPrivate(ctx context.Context, named, others []object.Hash) ([]object.Hash, error) {
	const why = "its command read or wrote a file that other users cannot read"
	if at := slices.IndexFunc(named, p.cache().IsPrivate); at >= 0 {
		return nil, fault.Invalid.Errorf("object %s is private: %s", named[at], why)
	}
	others = repoformat.Unique(others)
	all := len(others)
	others = slices.DeleteFunc(others, p.cache().IsPrivate)
	if len(others) < all {
		observe.Infof(ctx, "leaving out %d private objects of the command cache; for each, %s", all-len(others), why)
	}
	return others, nil
}

// entry is a selected object of the command cache.
type entry struct {
	bundle.Member
	used    int64
	bundled bool // it is to go in a new bundle
	damaged bool
}

// prepareEntries drops the damaged entries, which a power cut may leave, and bundles those
// that no bundle of the active slot holds yet.
func (p *part) prepareEntries(ctx context.Context, values metadata, plan Plan) (err error) {
	var slot contents
	if values.master != nil && plan.Action == repoformat.Append {
		// A slot that has lost a value counts as empty here, since the selection may restore that value.
		slot, err = loadContents(ctx, values.load, values.master.Active())
		if err != nil && !errors.Is(err, fault.Corrupt) {
			return err
		}
	}
	entries, err := p.newEntries(slot, plan.NoPacks)
	if err != nil {
		return err
	}
	err = parallel.Each(ctx, len(entries), func(i int) error {
		err := p.copyEntry(ctx, nil, entries[i].Hash)
		entries[i].damaged = errors.Is(err, fault.Corrupt)
		if entries[i].damaged {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.used, b.used) })
	var members []bundle.Member
	damaged := map[object.Hash]bool{}
	for _, e := range entries {
		if e.damaged {
			damaged[e.Hash] = true
		} else if e.bundled {
			members = append(members, e.Member)
		}
	}
	if len(damaged) > 0 {
		observe.Warnf(ctx, "leaving out %d damaged objects of the command cache", len(damaged))
		p.drop(damaged)
	}
	p.addSketches(slot)
	return p.addBundles(ctx, slices.DeleteFunc(bundle.Split(members), func(b []bundle.Member) bool { return len(b) < minBundled }))
}

// newEntries lists the entries that are to be read: for a key of their own, or for a bundle.
func (p *part) newEntries(slot contents, noBundles bool) (entries []entry, _ error) {
	cached, err := p.from.Hashes(store.Cached)
	if err != nil {
		return nil, err
	}
	for _, hash := range cached {
		if _, selected := p.objects.Find(hash); !selected || slot.reuses.Lookup(bundle.Key(hash)) != nil {
			continue
		}
		stat, err := disk.At(p.from.ObjectPath(hash)).Stat()
		if err != nil {
			return nil, err
		}
		e := entry{Member: bundle.Member{Hash: hash, Size: stat.Size}, used: stat.Ctime, bundled: !noBundles && stat.Size <= bundle.MaxMemberBytes}
		if _, listed := slot.objects.Find(hash); e.bundled || !listed {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (p *part) copyEntry(ctx context.Context, w io.Writer, hash object.Hash) error {
	o, err := p.cache().Open(hash)
	if err != nil {
		return err
	}
	defer o.Close()
	return o.CopyTo(ctx, w)
}

func (p *part) drop(objects map[object.Hash]bool) {
	var rest []object.Hash
	for _, hash := range p.objects.All() {
		if !objects[hash] {
			rest = append(rest, hash)
		}
	}
	p.objects = repoformat.NewList(rest)
	without := func(index repoformat.Index) repoformat.Index {
		return repoformat.NewIndex(slices.DeleteFunc(slices.Collect(index.All()), func(r repoformat.Record) bool { return objects[r.Object] }))
	}
	p.builds, p.reuses = without(p.builds), without(p.reuses)
}

// addBundles adds objects that are not in the store. Each is written once for its hash, and again when it is sent.
func (p *part) addBundles(ctx context.Context, bundles [][]bundle.Member) error {
	if len(bundles) == 0 {
		return nil
	}
	hashes := make([]object.Hash, len(bundles))
	err := parallel.Each(ctx, len(bundles), func(i int) error {
		sum := sha256.New()
		err := p.writeBundle(ctx, sum, bundles[i])
		hashes[i] = object.Hash(sum.Sum(nil))
		return err
	})
	if err != nil {
		return err
	}
	var records []repoformat.Record
	for i, members := range bundles {
		p.made[hashes[i]] = func(w io.Writer) error { return p.writeBundle(ctx, w, members) }
		for _, m := range members {
			records = append(records, repoformat.Record{Key: bundle.Key(m.Hash), Object: hashes[i]})
		}
	}
	p.add(records, hashes...)
	return nil
}

// addSketches describes the commands that are new to the slot, for `bobr-realize why`.
func (p *part) addSketches(slot contents) {
	content, keys := (&cache.Cache{Store: p.cache()}).Sketches(func(key object.BuildKey) bool {
		return p.builds.Lookup(key) != nil && slot.builds.Lookup(key) == nil
	})
	if len(keys) == 0 {
		return
	}
	hash := object.ContentOf(content).Hash(false)
	p.made[hash] = func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
	records := make([]repoformat.Record, len(keys))
	for i, key := range keys {
		records[i] = repoformat.Record{Key: key, Object: hash}
	}
	p.add(records, hash)
}

func (p *part) add(reuses []repoformat.Record, objects ...object.Hash) {
	p.contents = contents{reuses: repoformat.NewIndex(reuses), objects: repoformat.NewList(objects)}.over(p.contents)
}

// writeBundle verifies each member, so it writes the same bytes every time or fails.
func (p *part) writeBundle(ctx context.Context, w io.Writer, members []bundle.Member) error {
	return bundle.Write(w, members, func(w io.Writer, m bundle.Member) error { return p.copyEntry(ctx, w, m.Hash) })
}

// producerOf returns the producer of a selected object.
func (p *part) producerOf(ctx context.Context, hash object.Hash) producer {
	write, isMade := p.made[hash]
	if !isMade {
		return objectProducer(ctx, p.from, hash)
	}
	return func(w io.Writer) (repoformat.Header, error) {
		return repoformat.Header{Shape: repoformat.FileObject}, write(w)
	}
}
