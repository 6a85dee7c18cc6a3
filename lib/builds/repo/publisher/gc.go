package publisher

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Collection is what gc deleted, or would delete.
type Collection struct {
	DryRun      bool                           `json:"dry_run"`
	DeleteKeys  int64                          `json:"delete_keys"`
	DeleteBytes int64                          `json:"delete_bytes"`
	SparedKeys  int64                          `json:"spared_keys"` // not live, but younger than the minimum age
	SparedBytes int64                          `json:"spared_bytes"`
	Namespaces  map[repoformat.Namespace]Usage `json:"namespaces"`
}

// Collect deletes the keys that no slot of the master needs and that are at
// least minAge old. It deletes nothing unless every live key is there.
func (r *Repository) Collect(ctx context.Context, minAge time.Duration, dryRun bool) (result Collection, err error) {
	if _, err := r.published(ctx); err != nil {
		return result, err
	}
	collect := func(l *lock) (err error) {
		result, err = r.collect(ctx, l, minAge, dryRun)
		return err
	}
	if dryRun {
		err = collect(nil)
	} else {
		err = r.locked(ctx, "gc", collect)
	}
	return result, err
}

func (r *Repository) published(ctx context.Context) (state, error) {
	s, err := r.read(ctx)
	if err == nil && s.master == nil {
		err = fault.Missing.Errorf("%s has no master, so nothing tells what is live", r.at.URL).WithHint("check --repository, or publish first")
	}
	return s, err
}

func (r *Repository) collect(ctx context.Context, l *lock, minAge time.Duration, dryRun bool) (Collection, error) {
	s, err := r.published(ctx)
	if err != nil {
		return Collection{}, err
	}
	inv, err := r.list(ctx)
	if err != nil {
		return Collection{}, err
	}
	if err := r.mark(ctx, inv, s); err != nil {
		return Collection{}, err
	}
	if err := r.sparePacks(ctx, inv, minAge); err != nil {
		return Collection{}, err
	}
	doomed := func(key stored) bool { return key.holders == 0 && key.age >= minAge }
	total, namespaces := inv.usage(doomed)
	spared, _ := inv.usage(func(key stored) bool { return key.holders == 0 && !doomed(key) })
	result := Collection{dryRun, total.Keys, total.Bytes, spared.Keys, spared.Bytes, namespaces}
	if dryRun {
		return result, nil
	}
	if same, err := r.unchanged(ctx, s); !same {
		return result, cmp.Or(err, error(fault.Busy.Errorf("the master changed while gc ran; nothing was deleted").WithHint("run it again")))
	}
	task := observe.Start(ctx, "deleting", total.Keys, total.Bytes)
	defer task.Done()
	for _, namespace := range repoformat.Namespaces() {
		if err := r.deleteAll(ctx, l, namespace, inv[namespace], doomed, task); err != nil {
			return result, err
		}
	}
	return result, nil
}

// sparePacks makes a pack as young as the youngest locator that names it.
func (r *Repository) sparePacks(ctx context.Context, inv inventory, minAge time.Duration) error {
	for _, locator := range inv[repoformat.Locators] {
		if locator.holders > 0 || locator.age >= minAge {
			continue
		}
		keys, _, err := r.packsOf(ctx, inv, locator.hash)
		if err != nil {
			return err
		}
		for _, key := range keys {
			key.age = min(key.age, locator.age)
		}
	}
	return nil
}

func (r *Repository) deleteAll(ctx context.Context, l *lock, in repoformat.Namespace, keys []stored, doomed func(stored) bool, task *observe.Task) error {
	keys = slices.DeleteFunc(keys, func(key stored) bool { return !doomed(key) })
	return each(ctx, width, len(keys), func(ctx context.Context, i int) error {
		key := in.Key(keys[i].hash)
		defer task.Add(1, keys[i].size)
		return r.retrying(ctx, func() error {
			if err := l.held(); err != nil {
				return err
			}
			observe.Tracef(ctx, "DELETE %s%s", r.at.URL, key)
			observe.Count(ctx, "repository_requests", 1)
			return r.store.Delete(ctx, key.String())
		})
	})
}
