package realize

import (
	"fmt"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// inWorkspace does the work of a builder or of origins between the events that
// open and end a workspace. Its last event gets details if the work succeeds.
func (r *run) inWorkspace(node *recipe.Node, details runlog.Details, work func(*runlog.Workspace) (object.Hash, error)) (object.Hash, error) {
	ws, err := r.log.Open(subjectOf(node))
	if err != nil {
		return object.Hash{}, err
	}
	shown := observe.Start(r.ctx, node.Name, 0, 0)
	defer shown.Done()
	ws.Log(r.ctx, runlog.Event{Status: runlog.Start, Op: "realize", Message: "started"})
	ws.Log(r.ctx, runlog.Event{Status: runlog.CacheMiss, Op: "realize", Message: "no cache has the result"})
	hash, err := work(ws)
	last := runlog.Event{Status: runlog.Done, Op: "publish", Subject: runlog.Subject{Hash: hash}, Message: "done", Details: details}
	switch {
	case err == nil:
		r.progress.Add(1, 0)
	case r.ctx.Err() != nil:
		// The builder's own error only reflects the cancellation.
		err, last = r.ctx.Err(), runlog.Event{Status: runlog.Cancelled, Op: "realize", Message: "cancelled"}
		r.log.Count(runlog.Cancellations)
	default:
		err, last = loggedError{err}, failedEvent(err)
	}
	ws.Close(r.ctx, last, disk.RemoveAll)
	return hash, err
}

// loggedError is a failure that its workspace has logged.
type loggedError struct{ error }

func (e loggedError) Unwrap() error { return e.error }

func failedEvent(err error) runlog.Event {
	return runlog.Event{Level: runlog.Error, Status: runlog.Failed, Op: "realize", Message: err.Error()}
}

// failureOf names the node in its error. Once a run has begun, bad input is a
// failed build: it is no longer true that nothing was changed.
func failureOf(node *recipe.Node, err error) error {
	if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.Usage {
		return fault.Build.Errorf("%s: %w", node.Name, err)
	}
	return fmt.Errorf("%s: %w", node.Name, err)
}
