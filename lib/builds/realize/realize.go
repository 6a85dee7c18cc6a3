// Package realize makes the goals of a plan complete objects in a store, doing
// no more than they need: a hit leaves the nodes below it unvisited, and a chain
// of reuse hits reaches a goal without any content in between.
package realize

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/explain"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Options say where and how a plan is realised.
type Options struct {
	recipe.Settings      // Store is required; without Logs and Work the run claims its own
	StoreExists     bool // a missing store is an error, not made
	Providers       secondary.Config
	Hashes          *statcache.Cache // for checking tools; may be nil
	KeepGoing       bool             // let independent nodes finish after a failure
	Output          io.Writer        // receives what Command builders print, as they print it
	logOnDemand     bool             // claim run directories only if something has to run
}

// Outcome says how a node was resolved, or would be.
type Outcome string

// The outcomes of a run.
const (
	Built  Outcome = "built"
	Exact  Outcome = "exact" // found by its build key
	Reuse  Outcome = "reuse" // found by the objects of its inputs
	Source Outcome = "source"
)

// Result describes one node.
type Result struct {
	Node    string          `json:"node"`
	Name    string          `json:"name"`
	Key     object.BuildKey `json:"build_key"`
	Hash    object.Hash     `json:"object_hash,omitzero"`
	Path    string          `json:"path,omitempty"`
	Outcome Outcome         `json:"outcome"`
}

// Run realises the goals and returns, in goal order, those that succeeded. It
// may return some beside an error. When it returns, no builder is running.
func Run(ctx context.Context, plan *recipe.Plan, opts Options) ([]Result, error) {
	r, err := start(ctx, plan, opts)
	if err != nil {
		return nil, err
	}
	defer r.close()
	results := r.realizeGoals(plan)
	return results, r.finish(ctx, results)
}

// realizeGoals returns the goals that succeeded, once they would survive a power cut.
func (r *run) realizeGoals(plan *recipe.Plan) (results []Result) {
	goals := r.tasksOf(plan.Goals)
	_ = r.awaitLocal(goals...) // finish reports the original failure
	if !r.sync() {
		return nil
	}
	for i, goal := range goals {
		if goal.local.succeeded() {
			results = append(results, r.resultOf(plan.Goals[i], goal.result))
		}
	}
	return results
}

func (r *run) sync() bool {
	err := r.store.Sync()
	if err != nil {
		r.failures = append(r.failures, err)
	}
	return err == nil
}

// run is the state of one call.
type run struct {
	Options
	ctx       context.Context
	cancel    context.CancelFunc
	store     *store.Store
	providers *provider.Set
	log       *runlog.Run
	journal   *explain.Journal
	pools     *limit.Pools
	slots     *semaphore.Weighted
	leaves    chan struct{} // the semaphore of nodes without inputs
	progress  *observe.Task
	tasks     []atomic.Pointer[task] // by Node.Index
	checking  bool                   // nothing is published
	builders  *table.Table
	reuseKeys keyLock
	ownWork   string // a work directory that the run claimed, and removes

	mu       sync.Mutex
	failures []error
}

func (r *run) resultOf(node *recipe.Node, done result) Result {
	return Result{node.ID, node.Name, node.Key, done.hash, r.store.ObjectPath(done.hash), done.outcome}
}

func subjectOf(node *recipe.Node) runlog.Subject {
	return runlog.Subject{Tag: node.Tag, Name: node.Name, BuildKey: node.Key.String()}
}

// noteFailure records what went wrong in a node itself, and ends the run unless it is to keep going.
func (r *run) noteFailure(node *recipe.Node, err error) {
	if err == nil || errors.Is(err, errInput) || r.isCancellation(err) {
		return
	}
	if !errors.As(err, new(loggedError)) {
		event := failedEvent(err)
		event.Subject = subjectOf(node)
		r.log.Log(r.ctx, event)
	}
	err = failureOf(node, err)
	r.log.Count(runlog.Failures)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, err)
	if len(r.failures) > 1 {
		observe.Warnf(r.ctx, "also failed: %v", err)
	}
	if !r.KeepGoing {
		r.cancel()
	}
}

func (r *run) isCancellation(err error) bool {
	return r.ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, fault.Cancelled) || errors.Is(err, context.Cause(r.ctx)))
}

// finish ends the log and returns the run's error: the first failure, or else the caller's cancellation.
func (r *run) finish(ctx context.Context, results []Result) error {
	if err := r.journal.Flush(); err != nil {
		r.log.Log(ctx, runlog.Event{Level: runlog.Warn, Message: "`why` will not know these builds: " + err.Error()})
	}
	event := runlog.Event{Op: "realize", Details: runlog.Details{}}
	if totals := r.pools.Network.Totals(); totals.Retries > 0 {
		event.Details = runlog.Details{"download_retries": totals.Retries,
			"download_retries_by_host": totals.ByHost, "download_retry_reasons": totals.ByReason}
	}
	err := ctx.Err()
	switch {
	case len(r.failures) > 0:
		err = r.failures[0]
		event.Level, event.Message, event.Details["error_class"] = runlog.Error, err.Error(), "build"
	case err != nil:
		event.Level, event.Message, event.Details["error_class"] = runlog.Error, "the run was cancelled", "cancelled"
	default:
		event.Message, event.Details["goals"] = "the run succeeded", loggedGoals(results)
	}
	r.log.Finish(ctx, event)
	return err
}

type loggedGoal struct {
	Node string      `json:"node"`
	Hash object.Hash `json:"object_hash"`
}

func loggedGoals(results []Result) []loggedGoal {
	goals := make([]loggedGoal, len(results))
	for i, result := range results {
		goals[i] = loggedGoal{result.Node, result.Hash}
	}
	return goals
}

func (o Options) jobs() int { return cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)) }
