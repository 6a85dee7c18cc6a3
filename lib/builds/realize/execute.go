package realize

import (
	"fmt"
	"sync"
	"time"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/explain"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
)

// execute obtains the inputs, looks once more under their true reuse key, and only then builds.
func (r *run) execute(t *task) (result, error) {
	inputs, err := r.localInputs(t.node)
	if err != nil {
		return result{}, err
	}
	key := t.node.ReuseKey(inputs)
	defer r.reuseKeys.lock(key)()
	offered := t.offer.hashes
	for _, answers := range []func(object.ReuseKey) ([]object.Hash, error){r.storedReuse, r.providedReuse} {
		again := offer{outcome: Reuse, keys: t.offer.keys}
		if err := again.collect(answers, key); err != nil {
			return result{}, err
		}
		if done, taken, err := r.take(t.node, again); taken || err != nil {
			return done, err
		}
		offered = append(offered[:len(offered):len(offered)], again.hashes...)
	}
	record := explain.Describe(t.node, inputs)
	if len(offered) > 0 {
		record.Lost = offered[0]
	}
	hash, err := r.build(t.node, inputs, func(hash object.Hash) error {
		r.warnIfDisplaced(t.node, key, record.Lost, hash)
		return r.publish(t.node, store.Publication{Hash: hash, Reuses: []object.ReuseKey{key}, Built: true, Inputs: inputs})
	})
	if err == nil && !r.checking {
		record.Hash, record.RunID, record.Finished = hash, r.log.Dirs().ID, time.Now().UTC()
		r.journal.Add(record)
	}
	return result{hash, Built}, err
}

func (r *run) localInputs(node *recipe.Node) ([]object.Hash, error) {
	tasks := r.inputTasks(node)
	if err := r.awaitLocal(tasks...); err != nil {
		return nil, err
	}
	hashes := make([]object.Hash, len(tasks))
	for i, input := range tasks {
		hashes[i] = input.result.hash
	}
	return hashes, nil
}

// warnIfDisplaced reports a result that differs from a lost one, or from one that another process has just published.
func (r *run) warnIfDisplaced(node *recipe.Node, key object.ReuseKey, earlier, hash object.Hash) {
	if earlier.IsZero() {
		earlier, _, _ = r.store.Reuse(key)
	}
	if !earlier.IsZero() && earlier != hash && !r.checking {
		r.log.Log(r.ctx, runlog.Event{Level: runlog.Warn, Op: "publish", Subject: subjectOf(node),
			Message: fmt.Sprintf("the build is not reproducible: its result %s replaces %s", hash, earlier),
			Details: runlog.Details{"previous_object_hash": earlier, "object_hash": hash}})
	}
}

// build runs a builder in a workspace of its own, admits the output and hands it to accept.
func (r *run) build(node *recipe.Node, inputs []object.Hash, accept func(object.Hash) error) (hash object.Hash, err error) {
	job := &builder.Job{Name: node.Name, Seed: recipe.Seed(node.ReuseKey(inputs))}
	if job.Inputs, err = r.prepare(node, inputs); err != nil {
		return hash, err
	}
	if err := r.slots.Acquire(r.ctx, 1); err != nil {
		return hash, err
	}
	release := sync.OnceFunc(func() { r.slots.Release(1) })
	defer release()
	began := time.Now()
	hash, err = r.inWorkspace(node, nil, func(ws *runlog.Workspace) (object.Hash, error) {
		job.Workspace = ws
		ws.Log(r.ctx, runlog.Event{Op: "realize", Message: "building"})
		output, err := r.builders.Of(node).Build(r.ctx, r.store, job, node.Config)
		release()
		if err != nil {
			return hash, err
		}
		if hash, err = r.admit(output); err != nil {
			return hash, err
		}
		return hash, accept(hash)
	})
	if err == nil {
		r.log.Count(runlog.Built)
		observe.Infof(r.ctx, "%s: built in %v", node.Name, time.Since(began).Round(time.Millisecond))
	}
	return hash, err
}

// prepare gives each input its path, materialising those that ask for a root.
func (r *run) prepare(node *recipe.Node, hashes []object.Hash) ([]builder.Input, error) {
	inputs := make([]builder.Input, len(hashes))
	for i, hash := range hashes {
		edge, input := node.Inputs[i], &inputs[i]
		input.Name, input.Hash = edge.Name, hash
		var err error
		switch {
		case edge.WantsRoot():
			err = r.pools.Local(r.ctx, func() (err error) {
				input.Path, err = r.store.VerifiedRoot(r.ctx, hash, edge.Node.Name)
				return err
			})
		case r.builders.Of(node).ReadsPaths(): // asking for a path may cost a flush
			input.Path, err = r.store.Path(hash)
		}
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", edge.Name, err)
		}
	}
	return inputs, nil
}

func (r *run) admit(output builder.Output) (object.Hash, error) {
	if err := r.ctx.Err(); err != nil {
		return object.Hash{}, err
	}
	switch output := output.(type) {
	case builder.File:
		return r.store.AdmitBytes(output.Data, output.Executable)
	case builder.Staged:
		summary, err := r.store.Admit(r.ctx, output.Path, store.Admission{Options: ondisk.Options{Link: output.SharesFiles}})
		return summary.Hash, err
	default:
		return output.(builder.Admitted).Hash, nil
	}
}

// keyLock lets one node at a time work on a reuse key, so that equal work reached by two routes is done once.
type keyLock struct{ held sync.Map }

func (l *keyLock) lock(key object.ReuseKey) (unlock func()) {
	mine := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(key, mine)
		if !taken {
			return func() { l.held.Delete(key); close(mine) }
		}
		<-other.(chan struct{})
	}
}
