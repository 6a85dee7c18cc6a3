package realize

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"bobr/lib/builds/cache"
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
	RunID   string      `json:"run_id,omitempty"` // a cached command has no run
	BuiltAt time.Time   `json:"built_at"`
	Hash    object.Hash `json:"object_hash,omitzero"`
}

// Why says what made the last build of each name run, or the last command that wrote each file.
func Why(ctx context.Context, commands *cache.Cache, names ...string) ([]Reason, error) {
	st, err := store.Open(ctx, commands.Store.Dir, store.ReadOnly)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	var reasons []Reason
	journal := explain.Open(st.Dir())
	for _, given := range names {
		// The path of an output of `exec` stands for the name that it was given.
		name := recipe.NameOfPath(filepath.Clean(given))
		build, causes, err := journal.Why(ctx, name, differ(st, nil))
		command, found := commands.Why(ctx, given)
		if !found {
			command, found = commands.Why(ctx, name)
		}
		switch {
		case found && (err != nil || command.Time.After(build.Finished)):
			reasons = append(reasons, reasonsOfCommand(commands, given, command)...)
		case err != nil:
			return reasons, err
		default:
			for _, cause := range causes {
				reasons = append(reasons, Reason{name, cause, build.RunID, build.Finished.Truncate(time.Second), build.Hash})
			}
		}
	}
	return reasons, nil
}

func reasonsOfCommand(commands *cache.Cache, file string, run cache.Explanation) (reasons []Reason) {
	name := cmp.Or(run.Name, file)
	hash, _ := commands.Store.Ref(run.Name)
	for _, cause := range explain.OfCommand(name, run.Causes) {
		reasons = append(reasons, Reason{Name: name, Cause: cause, BuiltAt: run.Time.Truncate(time.Second), Hash: hash})
	}
	return reasons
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
