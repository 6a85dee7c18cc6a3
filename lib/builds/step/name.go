package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/cache"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/observe"
)

// name gives the result its object and ref. The object is a directory of the
// declared outputs. With none, or with private ones, it is the cache's own entry.
func (s *Step) name(ctx context.Context, outcome cache.Outcome, result *realize.Result) error {
	result.Hash = outcome.Result
	if s.named && outcome.Reason != cache.Nested {
		if err := s.publish(ctx, outcome, result); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			observe.Warnf(ctx, "%s: the outputs are in place, but the name does not lead to them: %v", s.Name, err)
		}
	}
	if !result.Hash.IsZero() {
		result.Path = s.Cache.Store.Path(result.Hash)
	}
	return nil
}

func (s *Step) publish(ctx context.Context, outcome cache.Outcome, result *realize.Result) error {
	st, err := store.Open(ctx, s.Cache.Store.Dir, store.Create)
	if err != nil {
		return err
	}
	defer st.Close()
	p := store.Publication{Hash: outcome.Result, Refs: []string{s.Name}, Optional: true}
	if len(s.Outputs) > 0 && !s.wouldExpose(ctx, st) {
		if p.Hash, err = s.admitOutputs(ctx, st); err != nil {
			return err
		}
	}
	if p.Hash.IsZero() {
		return nil
	}
	// A copy of private outputs gets no key, or `bobr-push.sh --built` would publish it.
	if !outcome.Result.IsZero() && !s.Cache.Store.IsPrivate(outcome.Result) {
		p.Build, p.Reuses = object.Companion(outcome.Key), []object.ReuseKey{object.Companion(outcome.StateKey)}
	}
	if err := errors.Join(st.Publish(ctx, p), st.Sync()); err != nil {
		return err
	}
	result.Hash = p.Hash
	return nil
}

// wouldExpose reports whether a copy in the store, where every file can be read, would open an output to other users.
func (s *Step) wouldExpose(ctx context.Context, st *store.Store) bool {
	for dir := st.Dir(); dir != "/"; dir = filepath.Dir(dir) {
		if stat, err := disk.At(dir).Stat(); err == nil && stat.Mode&0o011 == 0 {
			return false
		}
	}
	var private atomic.Bool
	err := s.eachOutput(ctx, func(_ string, e disk.Entry) error {
		return e.StatAll(func(stat disk.Stat) {
			if stat.Mode&0o004 == 0 {
				private.Store(true)
			}
		})
	})
	return private.Load() || err != nil
}

// admitOutputs makes an object of the declared outputs as they are now. It copies them only if the store lacks it.
func (s *Step) admitOutputs(ctx context.Context, st *store.Store) (object.Hash, error) {
	var tree object.Tree
	err := s.eachOutput(ctx, func(path string, e disk.Entry) error {
		summary, err := ondisk.HashEntry(ctx, e, ondisk.Options{})
		if err != nil {
			return err
		}
		return tree.AddWhole(path, summary.Kind, summary.Hash)
	})
	if err != nil {
		return object.Hash{}, err
	}
	if held, err := st.Usable(ctx, tree.Hash()); held || err != nil {
		return tree.Hash(), err
	}
	scratch, err := st.Scratch()
	if err != nil {
		return object.Hash{}, err
	}
	staged := durable.TempPath(scratch)
	err = s.eachOutput(ctx, func(path string, e disk.Entry) error {
		to := filepath.Join(staged, path)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		_, err := ondisk.CopyEntry(ctx, e, disk.At(to), ondisk.Options{})
		return err
	})
	if err != nil {
		return object.Hash{}, err
	}
	summary, err := st.Admit(ctx, staged, store.Admission{})
	return summary.Hash, err
}

func (s *Step) eachOutput(ctx context.Context, use func(path string, e disk.Entry) error) error {
	for _, path := range command.Outermost(s.Outputs) {
		e, err := disk.Walk(ctx, disk.At(path))
		if err == nil {
			err = use(path, e)
		}
		if err != nil {
			return fmt.Errorf("output %s: %w", path, err)
		}
	}
	return nil
}
