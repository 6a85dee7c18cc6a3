package realize

import (
	"context"
	"errors"

	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
)

// Restore is Run for a plan whose one goal is a Command, and then puts each of
// its outputs at the target of the same relative path. A target that would be
// refused is refused before anything runs. A pure hit claims no run directories.
func Restore(ctx context.Context, plan *recipe.Plan, opts Options, targets []store.Target) (Result, error) {
	result, err := restore(ctx, plan, opts, targets)
	if errors.Is(err, store.ErrSetAside) { // the damaged result is a miss now
		return restore(ctx, plan, opts, targets)
	}
	return result, err
}

func restore(ctx context.Context, plan *recipe.Plan, opts Options, targets []store.Target) (Result, error) {
	opts.logOnDemand = true
	r, err := start(ctx, plan, opts)
	if err != nil {
		return Result{}, err
	}
	defer r.close()
	for _, target := range targets {
		if err := r.store.CheckTarget(ctx, target); err != nil {
			return Result{}, err
		}
	}
	results := r.realizeGoals(plan)
	if err := r.finish(ctx, results); err != nil {
		return Result{}, err
	}
	return results[0], r.store.Restore(ctx, results[0].Hash, targets)
}
