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

	"bobr/lib/builds/repo/repoformat"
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
type inventory map[repoformat.Namespace][]stored

// list returns all keys of the bucket.
func (r *Repository) list(ctx context.Context) (inventory, error) { return r.listOr(ctx, nil) }

// keysPerLookup is how many keys of a listing cost about as much as asking for one key.
const keysPerLookup = 20

// listFor returns an inventory that answers at least for the content of wanted, and for all
// metadata and packs. The bucket holds the content of known, which tells if listing it would pay.
func (r *Repository) listFor(ctx context.Context, wanted, known contents) (inventory, error) {
	singly := map[repoformat.Namespace]repoformat.List{}
	for namespace, list := range wanted.lists() {
		if list.Len()*keysPerLookup < known.lists()[namespace].Len() {
			singly[namespace] = list
		}
	}
	return r.listOr(ctx, singly)
}

// listOr lists each namespace, except those for which singly has the keys to look up.
func (r *Repository) listOr(ctx context.Context, singly map[repoformat.Namespace]repoformat.List) (inventory, error) {
	task := observe.Start(ctx, "listing", 0, 0)
	defer task.Done()
	all := inventory{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, namespace := range repoformat.Namespaces() {
		group.Go(func() (err error) {
			var keys []stored
			if wanted, few := singly[namespace]; few {
				keys, err = r.lookUp(ctx, namespace, wanted)
			} else {
				err = r.retrying(ctx, func() (err error) {
					keys, err = r.listNamespace(ctx, namespace, task)
					return err
				})
			}
			mu.Lock()
			defer mu.Unlock()
			all[namespace] = keys
			return err
		})
	}
	return all, group.Wait()
}

func (r *Repository) listNamespace(ctx context.Context, namespace repoformat.Namespace, task *observe.Task) (keys []stored, err error) {
	observe.Tracef(ctx, "LIST %s%s/", r.at.URL, namespace)
	for entry, err := range r.store.List(ctx, string(namespace)+"/") {
		if err != nil {
			return nil, err
		}
		if key, ok := repoformat.ParseKey(entry.Key); ok {
			keys = append(keys, stored{hash: key.Hash, size: entry.Size, age: max(0, entry.Now.Sub(entry.Modified))})
			task.Add(1, 0)
		}
	}
	slices.SortFunc(keys, func(a, b stored) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return keys, nil
}

// lookUp returns those of the wanted keys that are stored, without their ages.
func (r *Repository) lookUp(ctx context.Context, namespace repoformat.Namespace, wanted repoformat.List) ([]stored, error) {
	keys := make([]stored, wanted.Len())
	err := each(ctx, width, len(keys), func(ctx context.Context, i int) error {
		size, err := r.at.Size(ctx, r.network, namespace.Key(wanted.At(i)).String())
		if errors.Is(err, fault.Missing) {
			return nil
		}
		keys[i] = stored{hash: wanted.At(i), size: size}
		return err
	})
	return slices.DeleteFunc(keys, func(key stored) bool { return key == stored{} }), err
}

// find returns nil for a key that is not stored.
func (inv inventory) find(key repoformat.Key) *stored {
	keys := inv[key.Namespace]
	at, found := sort.Find(len(keys), func(i int) int { return bytes.Compare(key.Hash[:], keys[i].hash[:]) })
	if !found {
		return nil
	}
	return &keys[at]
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
func (inv inventory) usage(match func(stored) bool) (total Usage, byNamespace map[repoformat.Namespace]Usage) {
	byNamespace = map[repoformat.Namespace]Usage{}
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
