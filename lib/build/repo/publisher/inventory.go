package publisher

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bobr/lib/build/repo/format"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// stored is one key of the bucket.
type stored struct {
	hash    [32]byte
	size    int64
	age     time.Duration // by the server's clock
	holders int32         // slots that need it
	current bool          // one of them has not expired
}

// inventory is the bucket's keys, sorted within each namespace.
type inventory map[format.Namespace][]stored

func (r *Repository) list(ctx context.Context) (inventory, error) {
	task := observe.Start(ctx, "listing", 0, 0)
	defer task.Done()
	all := inventory{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, namespace := range format.Namespaces() {
		group.Go(func() error {
			return r.retrying(ctx, func() error {
				keys, err := r.listNamespace(ctx, namespace, task)
				mu.Lock()
				defer mu.Unlock()
				all[namespace] = keys
				return err
			})
		})
	}
	return all, group.Wait()
}

func (r *Repository) listNamespace(ctx context.Context, namespace format.Namespace, task *observe.Task) (keys []stored, err error) {
	observe.Tracef(ctx, "LIST %s%s/", r.at.URL, namespace)
	for entry, err := range r.store.List(ctx, string(namespace)+"/") {
		if err != nil {
			return nil, err
		}
		if key, ok := format.ParseKey(entry.Key); ok {
			keys = append(keys, stored{hash: key.Hash, size: entry.Size, age: max(0, entry.Now.Sub(entry.Modified))})
			task.Add(1, 0)
		}
	}
	slices.SortFunc(keys, func(a, b stored) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return keys, nil
}

// find returns nil for a key that is not stored.
func (inv inventory) find(key format.Key) *stored {
	keys := inv[key.Namespace]
	at, found := sort.Find(len(keys), func(i int) int { return bytes.Compare(key.Hash[:], keys[i].hash[:]) })
	if !found {
		return nil
	}
	return &keys[at]
}

// errAbsent marks a key that a slot needs and the bucket lacks.
var errAbsent = errors.New("is not in the repository")

// required returns the stored metadata and content of a slot, all of which must be there.
func (inv inventory) required(ctx context.Context, s state, slot format.Slot) (keys []*stored, contentBytes int64, err error) {
	need := func(key format.Key) (*stored, error) {
		found := inv.find(key)
		if found == nil {
			return nil, fault.Corrupt.Errorf("%s, which slot %d needs, %w", key, slot.Serial, errAbsent).
				WithHint("run `bobr-repo prepare` from a store that has it; if none has, --rotate --retention 0 gives the slot up")
		}
		keys = append(keys, found)
		return found, nil
	}
	content := map[format.Namespace]format.Namespace{format.ObjectLists: format.Objects, format.FileLists: format.Files}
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
		for _, hash := range format.List(data).All() {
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
func (r *Repository) locator(ctx context.Context, inv inventory, list [32]byte, files int) (*format.Locator, error) {
	key := format.Locators.Key(list)
	if inv.find(key) == nil {
		return nil, nil
	}
	data, _, err := r.at.Load(ctx, r.network, key.String(), format.MaxLocator(format.MaxMetadata/len(list)))
	if err != nil && !errors.Is(err, fault.Missing) && !errors.Is(err, fault.Corrupt) {
		return nil, err
	}
	locator, _ := format.DecodeLocator(data, files)
	return locator, nil
}

// packsOf returns the stored locator and packs of a list, and whether none is lacking.
func (r *Repository) packsOf(ctx context.Context, inv inventory, list [32]byte) (keys []*stored, whole bool, err error) {
	locator, err := r.locator(ctx, inv, list, format.AnyList)
	if locator == nil {
		return nil, false, err
	}
	keys = append(keys, inv.find(format.Locators.Key(list)))
	for _, pack := range locator.Packs {
		if found := inv.find(format.Packs.Key(pack)); found != nil && !slices.Contains(keys, found) {
			keys = append(keys, found)
		}
	}
	return keys, len(keys) > len(locator.Packs), nil
}

// live returns every stored key that a slot keeps alive.
func (r *Repository) live(ctx context.Context, inv inventory, s state, slot format.Slot) (keys []*stored, contentBytes int64, err error) {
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
	return eachSlot(ctx, s.master.Slots, func(ctx context.Context, _ int, slot format.Slot) error {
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

// Usage is a number of keys and their stored size.
type Usage struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
}

func (u *Usage) add(key stored) {
	u.Keys++
	u.Bytes += key.size
}

// usage sums the keys that match, in all and by namespace.
func (inv inventory) usage(match func(stored) bool) (total Usage, byNamespace map[format.Namespace]Usage) {
	byNamespace = map[format.Namespace]Usage{}
	for namespace, keys := range inv {
		var part Usage
		for _, key := range keys {
			if match(key) {
				part.add(key)
				total.add(key)
			}
		}
		byNamespace[namespace] = part
	}
	return total, byNamespace
}
