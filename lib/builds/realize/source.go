package realize

import (
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/source"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// fetch materialises a Source from the first of its origins that yields the declared hash.
func (r *run) fetch(node *recipe.Node) error {
	if len(node.Origins) == 0 {
		return fault.Missing.Errorf("no store or provider has the object %s, and the Source has no origin", node.Declared()).
			WithHint("give it an origin, or put the content in with `bobr-store add` or `bobr-import`")
	}
	details := runlog.Details{}
	_, err := r.inWorkspace(node, details, func(ws *runlog.Workspace) (hash object.Hash, err error) {
		for i, origin := range node.Origins {
			if err = r.fetchFrom(ws, node, origin); err == nil {
				details["source_outcome"] = r.countFetched(node, origin)
				return node.Declared(), nil
			}
			if i == len(node.Origins)-1 || r.ctx.Err() != nil {
				break
			}
			ws.Log(r.ctx, runlog.Event{Level: runlog.Warn, Op: "fetch", Message: "trying the next origin: " + err.Error()})
			if err := ws.EmptyScratch(disk.RemoveAll); err != nil {
				return hash, err
			}
		}
		return hash, err
	})
	return err
}

// fetchFrom admits even the wrong content, so that correcting the recipe needs no second download.
func (r *run) fetchFrom(ws *runlog.Workspace, node *recipe.Node, origin recipe.Origin) error {
	ws.Log(r.ctx, runlog.Event{Op: "fetch", Message: "fetching"})
	got, err := source.Fetch(r.ctx, r.store, origin, ws, r.pools)
	if err != nil {
		return err
	}
	if err := got.Check(r.ctx, node.Declared()); err != nil {
		return err
	}
	return r.publish(node, store.Publication{Hash: got.Hash})
}

func (r *run) countFetched(node *recipe.Node, origin recipe.Origin) runlog.Counter {
	outcome := runlog.Local
	if _, local := origin.(*recipe.PathOrigin); !local {
		outcome = runlog.Downloaded
		observe.Infof(r.ctx, "%s: downloaded", node.Name)
	}
	r.log.Count(outcome)
	return outcome
}
