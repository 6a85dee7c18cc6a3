package publisher

import (
	"context"
	"errors"
	"slices"
	"sync"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
)

// errAbsent marks a key that a slot needs and the bucket lacks.
var errAbsent = errors.New("is not in the repository")

// required returns the stored metadata and content of a slot, all of which must be there.
func (inv inventory) required(ctx context.Context, s state, slot repoformat.Slot) (keys []*stored, contentBytes int64, err error) {
	need := func(key repoformat.Key) (*stored, error) {
		found := inv.find(key)
		if found == nil {
			return nil, fault.Corrupt.Errorf("%s, which slot %d needs, %w", key, slot.Serial, errAbsent).
				WithHint("run `bobr-repo prepare` from a store that has it; if none has, --rotate --retention 0 gives the slot up")
		}
		keys = append(keys, found)
		return found, nil
	}
	content := map[repoformat.Namespace]repoformat.Namespace{repoformat.ObjectLists: repoformat.Objects, repoformat.FileLists: repoformat.Files}
	for _, key := range slot.Metadata() {
		if _, err := need(key); err != nil {
			return nil, 0, err
		}
		data, err := s.Metadata(ctx, key)
		if err != nil {
			return nil, 0, err
		}
		if content[key.Namespace] == "" {
			continue
		}
		for _, hash := range repoformat.List(data).All() {
			found, err := need(content[key.Namespace].Key(hash))
			if err != nil {
				return nil, 0, err
			}
			contentBytes += found.size
		}
	}
	return keys, contentBytes, nil
}

// locator returns the stored locator of a list of that many files, or nil if it is absent or invalid.
func (r *Repository) locator(ctx context.Context, inv inventory, list [32]byte, files int) (*repoformat.Locator, error) {
	key := repoformat.Locators.Key(list)
	if inv.find(key) == nil {
		return nil, nil
	}
	data, _, err := r.at.Load(ctx, r.network, key.String(), repoformat.MaxLocator(repoformat.MaxMetadata/len(list)))
	if err != nil && !errors.Is(err, fault.Missing) && !errors.Is(err, fault.Corrupt) {
		return nil, err
	}
	locator, _ := repoformat.DecodeLocator(data, files)
	return locator, nil
}

// packsOf returns the stored locator and packs of a list, and whether none is lacking.
func (r *Repository) packsOf(ctx context.Context, inv inventory, list [32]byte) (keys []*stored, whole bool, err error) {
	locator, err := r.locator(ctx, inv, list, repoformat.AnyList)
	if locator == nil {
		return nil, false, err
	}
	keys = append(keys, inv.find(repoformat.Locators.Key(list)))
	for _, pack := range locator.Packs {
		if found := inv.find(repoformat.Packs.Key(pack)); found != nil && !slices.Contains(keys, found) {
			keys = append(keys, found)
		}
	}
	return keys, len(keys) > len(locator.Packs), nil
}

// live returns every stored key that a slot keeps alive.
func (r *Repository) live(ctx context.Context, inv inventory, s state, slot repoformat.Slot) (keys []*stored, contentBytes int64, err error) {
	if keys, contentBytes, err = inv.required(ctx, s, slot); err != nil {
		return nil, 0, err
	}
	packs, _, err := r.packsOf(ctx, inv, slot.FileList)
	return append(keys, packs...), contentBytes, err
}

// mark counts the holders of every key.
func (r *Repository) mark(ctx context.Context, inv inventory, s state) error {
	now := uint64(r.now().Unix())
	var mu sync.Mutex
	return eachSlot(ctx, s.master.Slots, func(ctx context.Context, _ int, slot repoformat.Slot) error {
		keys, _, err := r.live(ctx, inv, s, slot)
		mu.Lock()
		defer mu.Unlock()
		for _, key := range keys {
			key.holders++
			key.current = key.current || !slot.Expired(now)
		}
		return err
	})
}
