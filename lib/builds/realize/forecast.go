package realize

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"bobr/lib/builds/explain"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
)

// The outcomes of a dry run.
const (
	Cached Outcome = "cached"
	Build  Outcome = "build" // or, for a Source, fetch
	Maybe  Outcome = "maybe" // it depends on what an input turns out to be, or on a provider's content
)

// Forecast is what the next run would do with a node.
type Forecast struct {
	Result
	Cause  string          `json:"cause"`
	Causes []explain.Cause `json:"causes,omitempty"` // what changed since the last build of the name
}

// DryRun predicts each node of the plan, inputs first. It builds, imports and publishes nothing.
func DryRun(ctx context.Context, plan *recipe.Plan, opts Options) ([]Forecast, error) {
	f := forecaster{plan: plan, nodes: make([]Forecast, len(plan.Nodes))}
	for i, node := range plan.Nodes {
		f.nodes[i] = Forecast{Result: Result{Node: node.ID, Name: node.Name, Key: node.Key, Outcome: Build}, Cause: "the store is empty"}
	}
	if entries, err := os.ReadDir(opts.Store); len(entries) == 0 && (err == nil || !opts.StoreExists && errors.Is(err, fs.ErrNotExist)) {
		return f.nodes, nil
	}
	var err error
	if f.run, err = open(ctx, plan, opts, store.ReadOnly); err != nil {
		return nil, err
	}
	defer f.close()
	f.differ = differ(f.store, localSources(plan))
	if err := f.openProviders(); err != nil {
		return nil, err
	}
	for _, node := range plan.Nodes {
		if err := errors.Join(ctx.Err(), f.predict(node)); err != nil {
			return nil, failureOf(node, err)
		}
	}
	f.dropUnneeded()
	return f.nodes, nil
}

type forecaster struct {
	*run
	plan   *recipe.Plan
	differ explain.Differ
	nodes  []Forecast // by Node.Index; a Hash is the node's candidate, whether or not its content is here
}

func (f *forecaster) predict(node *recipe.Node) error {
	forecast := &f.nodes[node.Index]
	if node.First != node {
		*forecast = f.nodes[node.First.Index]
		forecast.Node, forecast.Name = node.ID, node.Name
		return nil
	}
	inputs := make([]object.Hash, len(node.Inputs))
	for i, input := range node.Inputs {
		inputs[i] = f.nodes[input.Node.Index].Hash
	}
	o, err := f.offerFor(node, inputs)
	if err != nil {
		return err
	}
	for _, hash := range o.hashes {
		if complete, err := f.store.Complete(f.ctx, hash); complete || err != nil {
			forecast.Hash, forecast.Path, forecast.Outcome, forecast.Cause = hash, f.store.ObjectPath(hash), Cached, "the store has its result"
			return err
		}
	}
	if len(o.hashes) > 0 {
		forecast.Hash = o.hashes[0]
	}
	switch {
	case len(o.hashes) > 0 && f.Providers.HasContent():
		forecast.Outcome, forecast.Cause = Maybe, "its content is not in the store, but a provider may have it"
	case node.IsSource() && len(node.Origins) == 0:
		forecast.Cause = "its content is not in the store, and it has no origin"
	case node.IsSource():
		forecast.Cause = "its content is not in the store, and comes from its origin"
	default:
		return f.explain(node, inputs, forecast)
	}
	return nil
}

func (f *forecaster) offerFor(node *recipe.Node, inputs []object.Hash) (offer, error) {
	if node.IsSource() {
		return offer{hashes: []object.Hash{node.Declared()}}, nil
	}
	hashes, err := f.exactAnswers(node.Key)
	if err != nil || len(hashes) > 0 || slices.Contains(inputs, object.Hash{}) {
		return offer{hashes: hashes}, err
	}
	return f.reuseOffer([]object.ReuseKey{node.ReuseKey(inputs)})
}

// explain says why a builder would run. While an input is unknown it may yet be
// reused, provided that it has been built with this config before.
func (f *forecaster) explain(node *recipe.Node, inputs []object.Hash, forecast *Forecast) error {
	history, err := f.journal.History(node.Name)
	if err != nil {
		return err
	}
	next := explain.Describe(node, inputs)
	next.Lost = forecast.Hash
	if forecast.Causes, err = f.journal.Causes(f.ctx, next, history, f.differ); err != nil {
		return err
	}
	shown := slices.Clone(forecast.Causes)
	builtSo := slices.ContainsFunc(history, func(r *explain.Record) bool { return r.Config == next.Config && r.Builder == next.Builder })
	for i, input := range node.Inputs {
		if !inputs[i].IsZero() || !next.Lost.IsZero() {
			continue
		}
		if builtSo || len(f.Providers.Providers) > 0 {
			forecast.Outcome = Maybe
		}
		pending := explain.Cause{Text: "its input " + input.Node.Name + " may change"}
		if len(history) > 0 && len(shown) <= explain.ShownCauses && !slices.Contains(shown, pending) {
			shown = append(shown, pending)
		}
	}
	forecast.Cause = explain.Summary(shown)
	return nil
}

// dropUnneeded clears the nodes that a run would not reach, or would need only the hash of.
func (f *forecaster) dropUnneeded() {
	needed := make([]bool, len(f.nodes))
	for _, goal := range f.plan.Goals {
		needed[goal.First.Index] = true
	}
	for _, node := range slices.Backward(f.plan.Nodes) {
		if needed[node.Index] && f.nodes[node.Index].Outcome != Cached {
			for _, input := range node.Inputs {
				needed[input.Node.First.Index] = true
			}
		}
	}
	for _, node := range f.plan.Nodes {
		if forecast := &f.nodes[node.Index]; !needed[node.First.Index] && forecast.Outcome != Cached {
			forecast.Outcome, forecast.Cause, forecast.Causes = Cached, "it is not needed, since what uses it is cached", nil
		}
	}
}
