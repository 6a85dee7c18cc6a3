package realize

import (
	"errors"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/parallel"
)

var errNotStored = errors.New("a goal is no exact hit in the store")

// followIfStored follows a plan of goals alone, if the store has a complete
// object for each. Whatever else is the matter, the whole plan will meet it.
func (r *run) followIfStored(goals *recipe.Plan) bool {
	r.follow(goals)
	return parallel.Each(r.ctx, len(goals.Nodes), func(i int) error {
		node := goals.Nodes[i]
		hash, found, err := r.store.Build(node.Key)
		if found {
			found, err = r.store.Complete(r.ctx, hash)
		}
		if err != nil || !found || node.IsSource() {
			return errNotStored
		}
		// The offer is fixed now, since another process may replace the mapping.
		t := r.task(node)
		t.offer = offer{hashes: []object.Hash{hash}, outcome: Exact}
		t.candidates.started.Store(true)
		close(t.candidates.done)
		return nil
	}) == nil
}
