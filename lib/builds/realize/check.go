package realize

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// The outcomes of a check.
const (
	Same    Outcome = "same"
	Differs Outcome = "differs"
)

// Comparison sets a builder's known result beside a fresh one.
type Comparison struct {
	Result
	Rebuilt     object.Hash      `json:"rebuilt_hash"`
	Differences []inspect.Change `json:"differences"`
}

// Check builds every builder of the plan again, each on the known results of its
// inputs; one without a known result is built twice. No mapping or ref changes,
// and both objects stay in the store. If any pair differs the error is a fault.Failed.
func Check(ctx context.Context, plan *recipe.Plan, opts Options) ([]Comparison, error) {
	r, err := start(ctx, plan, opts)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.checking = true
	all := make([]Comparison, len(plan.Nodes))
	var group errgroup.Group
	group.SetLimit(max(maxInFlight, r.Jobs))
	for i, node := range plan.Nodes {
		if node.First == node && !node.IsSource() {
			group.Go(func() (err error) {
				all[i], err = r.compare(node)
				r.noteFailure(node, err)
				return nil
			})
		}
	}
	_ = group.Wait()
	r.sync()
	var compared []Comparison
	differing := 0
	for _, c := range all {
		if c.Outcome != "" {
			compared = append(compared, c)
		}
		if c.Outcome == Differs {
			differing++
		}
	}
	if differing > 0 {
		r.failures = append(r.failures, fault.Failed.Errorf("%d of %d builds gave another result", differing, len(compared)).
			WithHint("both objects are in the store: see `bobr-store cat HASH/PATH`"))
	}
	var goals []Result
	for i, goal := range r.tasksOf(plan.Goals) {
		goals = append(goals, r.resultOf(plan.Goals[i], goal.result))
	}
	return compared, r.finish(ctx, goals)
}

func (r *run) compare(node *recipe.Node) (Comparison, error) {
	t := r.task(node)
	if err := r.awaitLocal(t); err != nil {
		return Comparison{}, err
	}
	inputs, err := r.localInputs(node)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Result: r.resultOf(node, result{t.result.hash, Same}), Differences: []inspect.Change{}}
	if c.Rebuilt, err = r.build(node, inputs, func(object.Hash) error { return nil }); err != nil {
		return Comparison{}, err
	}
	if c.Rebuilt != c.Hash {
		c.Outcome = Differs
		if c.Differences, err = inspect.Diff(r.ctx, r.store, store.Part{Hash: c.Hash}, store.Part{Hash: c.Rebuilt}); err != nil {
			return Comparison{}, fmt.Errorf("compare %s with %s: %w", c.Hash, c.Rebuilt, err)
		}
	}
	return c, nil
}
