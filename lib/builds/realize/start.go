package realize

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/explain"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
	"bobr/lib/observe"
)

// descriptorsPerJob covers a builder's logs, the pipes to its helper process, and a walk of its files.
const descriptorsPerJob = 16

// start opens the store, the log and the providers, in that order.
func start(ctx context.Context, plan *recipe.Plan, opts Options) (*run, error) {
	if err := opts.checkDirs(); err != nil {
		return nil, err
	}
	access := store.Create
	if opts.StoreExists {
		access = store.ReadWrite
	}
	r, err := open(ctx, plan, opts, access)
	if err != nil {
		return nil, err
	}
	if err = r.openLog(); err == nil {
		err = r.openProviders()
	}
	if err != nil {
		r.log.Finish(ctx, runlog.Event{Level: runlog.Error, Message: err.Error(), Details: runlog.Details{"error_class": "build"}})
		r.close()
		return nil, err
	}
	r.logStart(plan)
	return r, nil
}

func open(ctx context.Context, plan *recipe.Plan, opts Options, access store.Access) (*run, error) {
	st, err := store.Open(ctx, opts.Store, access)
	if err != nil {
		return nil, err
	}
	r := &run{
		Options: opts, store: st, log: new(runlog.Run), journal: explain.Open(st.Dir()),
		pools: limit.New(opts.Limits), slots: semaphore.NewWeighted(int64(fdlimit.Tasks(opts.jobs(), descriptorsPerJob))),
		progress: observe.Start(ctx, "resolving", 0, 0), tasks: make([]atomic.Pointer[task], len(plan.Nodes)),
	}
	r.builders = table.New(command.Builder{Cache: opts.Hashes, Output: opts.Output})
	r.leaves = opts.newSemaphore()
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r, nil
}

// close releases what the run holds. Whether the store's work is durable, finish has already said.
func (r *run) close() {
	r.cancel()
	r.progress.Done()
	r.builders.Close()
	r.providers.Close()
	_ = r.store.Close()
	if r.ownWork != "" {
		_ = os.Remove(r.ownWork)
	}
}

// checkDirs resolves the run directories that were named; they are never created.
func (o *Options) checkDirs() error {
	if o.RunID != "" && !recipe.ValidRunID(o.RunID) {
		return fault.Invalid.Errorf("the run id %q must match %s", o.RunID, recipe.RunIDPattern)
	}
	for _, named := range []struct {
		what string
		dir  *string
	}{{"logs", &o.Logs}, {"work", &o.Work}} {
		if *named.dir == "" {
			continue
		}
		dir, err := filepath.Abs(*named.dir)
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if stat, _ := disk.At(dir).Stat(); err != nil || stat.Kind != object.Dir {
			return fault.Invalid.Errorf("%s: %s is not an existing directory", named.what, *named.dir).
				WithHint("leave it out, and the run claims one in the store")
		}
		*named.dir = dir
	}
	return nil
}

func (r *run) openLog() error {
	if r.logOnDemand {
		r.log = runlog.Deferred(r.claimDirs)
		return nil
	}
	dirs, err := r.claimDirs()
	if err == nil {
		r.log, err = runlog.Create(dirs)
	}
	return err
}

// claimDirs completes what was named with a run of the store's own.
func (r *run) claimDirs() (runlog.Dirs, error) {
	dirs := runlog.Dirs{ID: r.RunID, Logs: r.Logs, Work: r.Work}
	if dirs.Work != "" {
		work, _ := disk.At(dirs.Work).Stat()
		if objects, _ := disk.At(r.store.AreaDir(store.Objects)).Stat(); work.Dev != objects.Dev {
			return dirs, fault.Invalid.Errorf("work: %s is not on the file system of the store %s", dirs.Work, r.store.Dir())
		}
	}
	if dirs.ID != "" && dirs.Logs != "" && dirs.Work != "" {
		return dirs, nil
	}
	claimed, err := r.store.NewRun()
	if err != nil {
		return dirs, err
	}
	if dirs.ID == "" {
		dirs.ID = claimed.ID
	}
	if dirs.Logs == "" {
		dirs.Logs, dirs.Compact = claimed.Logs, true
	} else {
		_ = os.Remove(claimed.Logs)
	}
	r.ownWork = claimed.Work
	if dirs.Work == "" {
		dirs.Work = claimed.Work
	}
	return dirs, nil
}

func (r *run) openProviders() (err error) {
	r.providers, err = provider.Open(r.ctx, r.store, r.Providers, r.pools, r.log)
	return err
}

func (r *run) logStart(plan *recipe.Plan) {
	builders, sources := 0, 0
	for _, node := range plan.Nodes {
		if node.First == node && node.IsSource() {
			sources++
		} else if node.First == node {
			builders++
		}
	}
	r.log.Log(r.ctx, runlog.Event{Status: runlog.RunStarted, Op: "realize", Message: "the run started", Details: runlog.Details{
		"goals": plan.GoalIDs(), "jobs": r.jobs(), "reachable": builders + sources, "reachable_builders": builders,
		"reachable_sources": sources, "progress_policy": r.Progress, "providers": r.providers.Describe(),
	}})
}
