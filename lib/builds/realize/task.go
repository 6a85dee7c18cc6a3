package realize

import (
	"errors"
	"sync/atomic"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
)

// maxInFlight bounds the operations that run at once, and so the memory of a wide graph.
// Nodes without inputs wait for no other node, so they share one semaphore for the whole run.
// For the other nodes a shared semaphore could deadlock, so each caller makes its own.
const maxInFlight = 1024

func (o Options) newSemaphore() chan struct{} { return make(chan struct{}, max(maxInFlight, o.Jobs)) }

// errInput stops a node whose input failed; the input has already reported why.
var errInput = errors.New("an input failed")

// task is the state of one build key during a run.
type task struct {
	node *recipe.Node

	candidates operation
	offer      offer // set by candidates

	local  operation
	result result // set by local
}

// operation is computed once, so every edge of the graph costs one wait.
type operation struct {
	started atomic.Bool
	done    chan struct{}
	err     error
}

func (o *operation) succeeded() bool {
	select {
	case <-o.done:
		return o.err == nil
	default:
		return false
	}
}

// result is an object that is complete in the working store, and how it got there.
type result struct {
	hash    object.Hash
	outcome Outcome
}

// task returns the state of a node, making it at first use: a hit leaves the nodes below it untouched.
func (r *run) task(node *recipe.Node) *task {
	slot := &r.tasks[node.First.Index]
	if t := slot.Load(); t != nil {
		return t
	}
	t := &task{node: node.First}
	t.candidates.done, t.local.done = make(chan struct{}), make(chan struct{})
	slot.CompareAndSwap(nil, t)
	return slot.Load()
}

func (r *run) tasksOf(nodes []*recipe.Node) []*task {
	tasks := make([]*task, len(nodes))
	for i, node := range nodes {
		tasks[i] = r.task(node)
	}
	return tasks
}

func (r *run) inputTasks(node *recipe.Node) []*task {
	tasks := make([]*task, len(node.Inputs))
	for i, input := range node.Inputs {
		tasks[i] = r.task(input.Node)
	}
	return tasks
}

// awaitCandidates gives each task its offer.
func (r *run) awaitCandidates(tasks ...*task) error {
	return r.await(tasks, func(t *task) *operation { return &t.candidates }, r.findCandidates)
}

// awaitLocal gives each task its result.
func (r *run) awaitLocal(tasks ...*task) error {
	return r.await(tasks, func(t *task) *operation { return &t.local }, r.makeLocal)
}

// await starts the operations that nobody has started, and waits for all of
// them. It waits even when cancelled, so that nothing outlives the run.
func (r *run) await(tasks []*task, of func(*task) *operation, compute func(*task) error) (err error) {
	perform := func(t *task, op *operation) {
		op.err = r.ctx.Err()
		if op.err == nil {
			op.err = compute(t)
		}
		r.noteFailure(t.node, op.err)
		close(op.done)
	}
	var own *task
	inner := r.newSemaphore()
	for _, t := range tasks {
		op := of(t)
		if op.started.Load() {
			continue
		}
		if own == nil && runsInline(t.node, len(tasks)) {
			own = t
			continue
		}
		inFlight := inner
		if len(t.node.Inputs) == 0 {
			inFlight = r.leaves
		}
		// Take a semaphore slot before marking the task started: running tasks may be waiting for it.
		inFlight <- struct{}{}
		if op.started.Swap(true) {
			<-inFlight
			continue
		}
		go func() {
			perform(t, op)
			<-inFlight
		}()
	}
	if own != nil && !of(own).started.Swap(true) {
		perform(own, of(own))
	}
	for _, t := range tasks {
		<-of(t).done
		if of(t).err != nil {
			err = errInput
		}
	}
	return err
}

// runsInline reports whether a caller that waits for so many nodes may compute this one
// on its own goroutine, which saves a deep graph a goroutine for each level. It is false for
// one key in 64, so that no goroutine's stack grows with the depth of the graph either.
func runsInline(node *recipe.Node, among int) bool {
	if len(node.Inputs) == 0 {
		return among == 1 // also keeps a node from needing two slots of the run's semaphore
	}
	return node.Key[0] >= 4
}
