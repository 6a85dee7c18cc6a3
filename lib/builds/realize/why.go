package realize

import (
	"context"
	"path/filepath"
	"time"

	"bobr/lib/builds/explain"
	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
)

// Reason is one cause of the last build of a name.
type Reason struct {
	Name string `json:"name"`
	explain.Cause
	RunID   string      `json:"run_id"`
	BuiltAt time.Time   `json:"built_at"`
	Hash    object.Hash `json:"object_hash"`
}

// Why says what made the last build of each name run.
func Why(ctx context.Context, storeDir string, names ...string) ([]Reason, error) {
	st, err := store.Open(ctx, storeDir, store.ReadOnly)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	var reasons []Reason
	journal := explain.Open(st.Dir())
	for _, name := range names {
		// The path of an output of `exec` stands for the name that it was given.
		name = recipe.NameOfPath(filepath.Clean(name))
		build, causes, err := journal.Why(ctx, name, differ(st, nil))
		if err != nil {
			return reasons, err
		}
		for _, cause := range causes {
			reasons = append(reasons, Reason{name, cause, build.RunID, build.Finished.Truncate(time.Second), build.Hash})
		}
	}
	return reasons, nil
}

// differ compares objects in the store, or at their local paths if they are not there yet.
func differ(st *store.Store, paths map[object.Hash]string) explain.Differ {
	list := func(ctx context.Context, hash object.Hash) (inspect.Listing, error) {
		listing, err := inspect.List(ctx, st, store.Part{Hash: hash})
		if path, local := paths[hash]; err != nil && local {
			if path, err = filepath.EvalSymlinks(path); err == nil {
				return inspect.ListPath(ctx, path)
			}
		}
		return listing, err
	}
	return func(ctx context.Context, a, b object.Hash) ([]explain.Change, error) {
		before, err := list(ctx, a)
		if err != nil {
			return nil, err
		}
		after, err := list(ctx, b)
		if err != nil {
			return nil, err
		}
		found, err := inspect.Compare(ctx, before, after)
		verbs := map[string]string{"added": explain.Added, "removed": explain.Removed, "changed": explain.Changed}
		changes := make([]explain.Change, len(found))
		for i, change := range found {
			changes[i] = explain.Change{Path: change.Path.Path, Verb: verbs[change.Change]}
		}
		return changes, err
	}
}

// localSources says where the content of the plan's Sources lies on this machine.
func localSources(plan *recipe.Plan) map[object.Hash]string {
	paths := map[object.Hash]string{}
	for _, node := range plan.Nodes {
		for _, origin := range node.Origins {
			if path, ok := origin.(*recipe.PathOrigin); ok && !path.Unpack {
				paths[node.Declared()] = path.Path
			}
		}
	}
	return paths
}
