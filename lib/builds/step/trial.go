package step

import (
	"context"
	"errors"
	"strings"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/explain"
	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// DryRun says what Run would do. It asks no provider and changes nothing.
func (s *Step) DryRun(ctx context.Context) (realize.Forecast, error) {
	outcome, err := s.lookup(ctx)
	if err != nil {
		return realize.Forecast{}, err
	}
	f := realize.Forecast{Result: s.resultOf(outcome).Result}
	if isHit(outcome) {
		f.Outcome, f.Cause = realize.Cached, "the store has its result"
		if hash, named := s.Cache.Store.Lookup(store.Reuses, object.Companion(outcome.StateKey)); named {
			f.Hash, f.Path = hash, s.Cache.Store.Path(hash)
		}
		return f, nil
	}
	f.Outcome = realize.Build
	if outcome.Kind == cache.Declined {
		outcome.Causes = []cache.Cause{{Kind: cache.NotKept, Name: string(outcome.Reason), Detail: outcome.Detail}}
	} else if len(s.Providers.Providers) > 0 {
		f.Outcome = realize.Maybe
	}
	f.Causes = explain.OfCommand(s.Name, outcome.Causes)
	f.Cause = explain.Summary(f.Causes)
	return f, nil
}

func (s *Step) lookup(ctx context.Context) (cache.Outcome, error) {
	in, err := s.newInvocation()
	if err != nil {
		return cache.Outcome{}, err
	}
	defer in.close()
	var absent []string
	for _, target := range s.targets() {
		if stat := look(target.Path); s.startsAbsent(target, stat) {
			absent = append(absent, target.Path)
		}
	}
	outcome, err := s.Cache.Lookup(ctx, in.Command, absent...)
	if err != nil {
		return outcome, s.failureOf(ctx, outcome, err)
	}
	return outcome, nil
}

// Check compares the declared outputs of a fresh run with the known ones or, if there are none, with those
// of another run. It leaves them as they were, and changes no mapping. If they differ the error is a fault.Failed.
func (s *Step) Check(ctx context.Context) (c realize.Comparison, err error) {
	if len(s.Outputs) == 0 {
		return c, fault.Usage.Errorf("--check compares the declared outputs, and there are none").
			WithHint("name them with --out, or compare all that a command does with bobr-cache --check")
	}
	known, err := s.lookup(ctx)
	if err != nil {
		return c, err
	}
	st, err := store.Open(ctx, s.Cache.Store.Dir, store.Create)
	if err != nil {
		return c, err
	}
	defer st.Close()
	first := (*cache.Cache).Bypassing
	if isHit(known) {
		first = (*cache.Cache).Run
	}
	hash, err := s.capture(ctx, st, first)
	if err != nil {
		return c, err
	}
	rebuilt, err := s.capture(ctx, st, (*cache.Cache).Bypassing)
	if err != nil {
		return c, err
	}
	changes, err := inspect.Diff(ctx, st, store.Part{Hash: hash}, store.Part{Hash: rebuilt})
	if err := errors.Join(err, st.Sync()); err != nil {
		return c, err
	}
	c = realize.Comparison{Result: s.resultOf(known).Result, Rebuilt: rebuilt, Differences: append([]inspect.Change{}, changes...)}
	c.Hash, c.Path, c.Outcome = hash, st.ObjectPath(hash), realize.Same
	if hash == rebuilt {
		return c, nil
	}
	c.Outcome = realize.Differs
	return c, fault.Failed.Errorf("%s gave another result", s.Name).WithHint("both objects are in the store: see `bobr-store cat HASH/PATH`")
}

// capture returns the object of the outputs that one run gives, and then undoes them.
func (s *Step) capture(ctx context.Context, st *store.Store, run way) (hash object.Hash, err error) {
	held, err := s.holdOutputs(ctx)
	if err != nil {
		return hash, err
	}
	defer func() { err = errors.Join(err, held.release(ctx, true)) }()
	if err := held.backUp(); err != nil {
		return hash, err
	}
	if _, err := s.produce(ctx, held, run); err != nil {
		return hash, err
	}
	if s.wouldExpose(ctx, st) {
		return hash, fault.Invalid.Errorf("--check keeps both results in the store, where others could read the private outputs %s", strings.Join(s.Outputs, ", ")).
			WithHint("use a store that only you can enter, or bobr-cache --check")
	}
	return s.admitOutputs(ctx, st)
}
