package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"bobr/lib/builds/builder/helper"
	"bobr/lib/builds/cache"
	"bobr/lib/builds/realize"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Result is the line that a step prints. Its object is a directory of the declared outputs; see name.
type Result struct {
	realize.Result
	Uncached cache.Reason `json:"uncached,omitempty"` // why it will run again next time
}

// Run replays or runs a prepared step. If it fails, the declared outputs are as they were,
// unless a hit has already replaced them all.
func (s *Step) Run(ctx context.Context) (result Result, err error) {
	began := time.Now()
	held, err := s.holdOutputs(ctx)
	if err != nil {
		return result, err
	}
	outcome, err := s.produce(ctx, held, (*cache.Cache).Run)
	if err == nil {
		result = s.resultOf(outcome)
		err = s.name(ctx, outcome, &result.Result)
	}
	if err := errors.Join(err, held.finish(ctx, result.Hash, err != nil, isHit(outcome))); err != nil {
		return result, err
	}
	switch {
	case result.Outcome == realize.Exact:
		observe.Infof(ctx, "%s: exact hit", s.Name)
	case outcome.Reason != "" && outcome.Reason != cache.Nested:
		observe.Warnf(ctx, "%s: built, but not cached (%s: %s)", s.Name, outcome.Reason, outcome.Detail)
	default:
		observe.Infof(ctx, "%s: built in %v", s.Name, time.Since(began).Round(time.Millisecond))
	}
	return result, nil
}

func (s *Step) resultOf(outcome cache.Outcome) Result {
	result := Result{realize.Result{Node: s.Name, Name: s.Name, Key: outcome.Key, Outcome: realize.Built}, outcome.Reason}
	if isHit(outcome) {
		result.Outcome = realize.Exact
	}
	return result
}

func isHit(outcome cache.Outcome) bool {
	return outcome.Kind == cache.Hit || outcome.Kind == cache.RemoteHit
}

// way is a method of the cache that brings about a command's outputs.
type way func(*cache.Cache, context.Context, cache.Command) (cache.Outcome, error)

// produce succeeds if the command did, or its replay, and every declared output is there.
func (s *Step) produce(ctx context.Context, held outputs, run way) (outcome cache.Outcome, err error) {
	if err := held.begin(); err != nil {
		return outcome, err
	}
	in, err := s.newInvocation()
	if err != nil {
		return outcome, err
	}
	defer in.close()
	shared, release := s.withProviders(ctx)
	defer release()
	in.BeforeRun = func() error {
		return errors.Join(ctx.Err(), in.makeDirs(), held.backUp())
	}
	outcome, err = run(shared, ctx, in.Command)
	if err == nil && outcome.Kind == cache.Declined {
		err = outcome.RunPlainly(ctx, in.Command)
	}
	return outcome, s.failureOf(ctx, outcome, err)
}

func (s *Step) failureOf(ctx context.Context, outcome cache.Outcome, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, cache.ErrNotFound):
		return fault.Invalid.Errorf("no program %q on PATH", s.Argv[0]).WithHint("install it, or give its path")
	case err != nil:
		return fmt.Errorf("%s: %w", s.Name, err)
	case outcome.Status != 0:
		return fault.Build.Errorf("%s: %s %w", s.Name, s.Argv[0], helper.Ending(outcome.Status))
	}
	for _, path := range s.Outputs {
		if _, err := os.Lstat(path); err != nil {
			return fault.Build.Errorf("%s: %s exited with status 0 but did not write its output %s", s.Name, s.Argv[0], path)
		}
	}
	return nil
}
