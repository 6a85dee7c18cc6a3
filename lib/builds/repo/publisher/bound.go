package publisher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

// Bound says how a preparation stands to its MaxSize.
type Bound struct {
	Bytes   int64 `json:"bytes"`           // that the current slots take, once published
	Dropped int   `json:"dropped_objects"` // to get there
	Collect bool  `json:"collect"`         // the bucket is over the bound, and the candidate frees something for gc
}

// bound replaces the candidate of result if the current slots of next take more than plan.MaxSize.
// The new one retires them all for one slot that has the selection and the newest of the rest.
func (u *upload) bound(ctx context.Context, values metadata, selected *part, plan Plan, next *repoformat.Payload, result *Preparation) error {
	inv, err := u.list(ctx)
	if err != nil {
		return err
	}
	total, _ := inv.usage(func(stored) bool { return true })
	now := u.now()
	frees := values.master != nil && len(u.unexpired(values.master.Slots)) < len(values.master.Slots)
	result.Bound = &Bound{Collect: frees && total.Bytes > plan.MaxSize}
	if result.Bytes, err = u.bytesOf(ctx, inv, values.state, next.Current()); err != nil || result.Bytes <= plan.MaxSize {
		return err
	}

	t, err := u.startTrim(ctx, inv, values, selected, next.Current())
	if err != nil {
		return err
	}
	if t.bytes > plan.MaxSize || values.master == nil {
		return fault.Invalid.Errorf("what is being published takes %d bytes by itself, more than --max-size %d", t.bytes, plan.MaxSize).
			WithHint("raise --max-size, publish fewer results by name, or shrink the store first with `bobr-store gc --max-size`")
	}
	// The room that is left spares the next publications a trim of their own.
	if err := t.keepNewest(ctx, values.state, plan.MaxSize/5*4); err != nil {
		return err
	}
	kept := t.contents()
	values.add(kept)
	next, err = values.master.Successor(repoformat.Replace, kept.slot(), uint64(now.Unix()), uint64(now.Add(plan.Retention).Unix()))
	if err != nil {
		return err
	}
	if locator := t.locator(kept.files); locator != nil {
		if err := u.send(ctx, repoformat.Locators.Key(sha256.Sum256(kept.files)), objstore.Bytes(locator)); err != nil {
			return err
		}
	}
	result.Result, result.Candidate, result.Serial = "candidate", next.Encode(), next.Active().Serial
	result.Bytes, result.Dropped = t.bytes, t.all.objects.Len()-kept.objects.Len()
	observe.Infof(ctx, "dropping the %d oldest objects to stay within --max-size", result.Dropped)
	return u.metadata(ctx, values, []repoformat.Slot{next.Active()})
}

// bytesOf is the stored size of all that the slots keep alive.
func (r *Repository) bytesOf(ctx context.Context, inv inventory, s state, slots []repoformat.Slot) (bytes int64, err error) {
	counted := map[*stored]bool{}
	for _, slot := range slots {
		keys, _, err := r.live(ctx, inv, s, slot)
		if err != nil {
			return 0, err
		}
		for _, key := range keys {
			if !counted[key] {
				counted[key] = true
				bytes += key.size
			}
		}
	}
	return bytes, nil
}

// What a hash or a record adds to the lists, the indexes and the locator.
const (
	listedBytes  = 32
	recordBytes  = 64
	locatedBytes = 12
	locatorBytes = 16
)

// trim chooses what to keep of the current slots.
type trim struct {
	inv     inventory
	all     contents
	records map[object.Hash]int64         // how many keys map to each object
	places  map[[32]byte]repoformat.Slice // of the fs-files that are packed

	kept  map[repoformat.Key]bool // objects, fs-files and packs
	bytes int64                   // of what is kept, with its metadata
}

// startTrim merges the slots, newest first, and keeps the selection.
func (u *upload) startTrim(ctx context.Context, inv inventory, values metadata, selected *part, slots []repoformat.Slot) (*trim, error) {
	t := &trim{inv: inv, records: map[object.Hash]int64{}, places: map[[32]byte]repoformat.Slice{}, kept: map[repoformat.Key]bool{}, bytes: locatorBytes}
	for _, slot := range slots {
		c, err := loadContents(ctx, values.load, slot)
		if err != nil {
			return nil, err
		}
		t.all = t.all.over(c)
		locator, err := u.locator(ctx, inv, slot.FileList, c.files.Len())
		if err != nil {
			return nil, err
		}
		for i, hash := range c.files.All() {
			if place := locator.At(i); !t.places[hash].Packed() && inv.find(repoformat.Packs.Key(place.Pack)) != nil {
				t.places[hash] = place
			}
		}
	}
	for _, index := range []repoformat.Index{t.all.builds, t.all.reuses} {
		for record := range index.All() {
			t.records[record.Object]++
		}
	}
	for namespace, list := range selected.lists() {
		for _, hash := range list.All() {
			t.keep(t.costs(namespace.Key(hash)))
		}
	}
	return t, nil
}

// costs returns the bytes that each of keys, and the pack of each, would add to what is kept.
func (t *trim) costs(keys ...repoformat.Key) map[repoformat.Key]int64 {
	costs := map[repoformat.Key]int64{}
	add := func(key repoformat.Key, metadata int64) {
		if found := t.inv.find(key); found != nil && !t.kept[key] {
			costs[key] = found.size + metadata
		}
	}
	for _, key := range keys {
		if key.Namespace == repoformat.Objects {
			add(key, listedBytes+recordBytes*t.records[object.Hash(key.Hash)])
			continue
		}
		add(key, listedBytes+locatedBytes)
		if place := t.places[key.Hash]; place.Packed() {
			add(repoformat.Packs.Key(place.Pack), listedBytes)
		}
	}
	return costs
}

func (t *trim) keep(costs map[repoformat.Key]int64) {
	for key, bytes := range costs {
		t.kept[key] = true
		t.bytes += bytes
	}
}

// keepNewest keeps objects, each with its fs-files, in the order of their uploads, until one does not fit.
func (t *trim) keepNewest(ctx context.Context, s state, room int64) error {
	var rest []*stored
	for _, hash := range t.all.objects.All() {
		if key := repoformat.Objects.Key(hash); !t.kept[key] {
			rest = append(rest, t.inv.find(key))
		}
	}
	slices.SortStableFunc(rest, func(a, b *stored) int { return cmp.Compare(a.age, b.age) })
	for batch := range slices.Chunk(rest, 8*width) {
		files := make([][]repoformat.Key, len(batch))
		if t.all.files.Len() > 0 {
			err := each(ctx, width, len(batch), func(ctx context.Context, i int) (err error) {
				files[i], err = s.fsFilesOf(ctx, batch[i].hash)
				return err
			})
			if err != nil {
				return err
			}
		}
		for i, key := range batch {
			costs := t.costs(append(files[i], repoformat.Objects.Key(key.hash))...)
			needed := t.bytes
			for _, bytes := range costs {
				needed += bytes
			}
			if needed > room {
				return nil
			}
			t.keep(costs)
		}
	}
	return nil
}

// fsFilesOf returns the fs-files of a published object. Only its bytes tell whether it is a manifest.
func (s state) fsFilesOf(ctx context.Context, hash object.Hash) (files []repoformat.Key, err error) {
	_, err = s.Object(ctx, hash, func(content *repoformat.Content) error {
		files = nil
		if content.Shape != repoformat.FileObject || content.Executable {
			return nil
		}
		for entry, err := range fstree.Scan(content) {
			if errors.Is(err, fault.Invalid) {
				files = nil
				return nil
			} else if err != nil {
				return err
			}
			if entry.Kind == object.File {
				files = append(files, repoformat.Files.Key(entry.Hash))
			}
		}
		return nil
	})
	return files, err
}

// contents is the slot of what is kept.
func (t *trim) contents() contents {
	list := func(namespace repoformat.Namespace) (kept repoformat.List) {
		for _, hash := range t.all.lists()[namespace].All() {
			if t.kept[namespace.Key(hash)] {
				kept = append(kept, hash[:]...)
			}
		}
		return kept
	}
	index := func(all repoformat.Index) repoformat.Index {
		return repoformat.NewIndex(slices.DeleteFunc(slices.Collect(all.All()), func(record repoformat.Record) bool {
			return !t.kept[repoformat.Objects.Key(record.Object)]
		}))
	}
	return contents{index(t.all.builds), index(t.all.reuses), list(repoformat.Objects), list(repoformat.Files)}
}

// locator says where the packs hold files, or is nil if they hold none of them.
func (t *trim) locator(files repoformat.List) []byte {
	places := make([]repoformat.Slice, files.Len())
	for i, hash := range files.All() {
		places[i] = t.places[hash]
	}
	if !slices.ContainsFunc(places, repoformat.Slice.Packed) {
		return nil
	}
	return repoformat.EncodeLocator(places)
}
