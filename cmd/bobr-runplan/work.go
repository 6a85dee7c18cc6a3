package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var workVerb = &tool.Verb{
	Name:    "work",
	Args:    "[RUN...] -- CMD...",
	Summary: "feed a command the cases of a run, and settle what it prints",
	Description: `CMD starts once for each chunk, or with --stream once for all. It reads lines of ` +
		`{"case_id","case_ordinal","case_hash","source","bindings"} and prints lines of {"case_id","value"}, which may add ` +
		`binding_id, repeat, outcome, unit, message, answer, usage and output (1 MiB). Any number of workers may share a run; ` +
		`each ends when the run does.

Each result is kept as it arrives, so after any failure only the unanswered cases are sent again. A faulty line is its ` +
		`case's error. CMD's exit 75, or an outage of storage or catalog, only causes a pause. If CMD asks to stop, keeps ` +
		`failing, or gives no score among its first results, the worker stops and leaves the run open.

A run takes the results of one evaluator. If CMD's arguments, or the scripts and prompts that they name, are not those ` +
		`of the results so far, the exit code is 2. It is 1 if the worker stopped, or gave a chunk up, or the run was ` +
		`cancelled. Whether the run passed is for report to say.`,
	Examples: []string{
		"bobr-runplan create qa | bobr-runplan work -- ./score | bobr-runplan report",
		"bobr-runplan work nightly --jobs 8 --timeout 10m -- python3 evaluate.py",
		"bobr-runplan work nightly --stream -- sh -c 'bobr-ask --model small | bobr-score number'",
	},
	Flags: site.Flags(
		&cli.BoolFlag{Name: "stream", Usage: "start the command once, and feed it chunk after chunk as fast as it reads"},
		&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: 1, Usage: "run up to `N` commands at once"},
		&cli.DurationFlag{Name: "timeout", Usage: "stop a command that has run, or in a stream given no result, for `TIME`, such as 10m", DefaultText: "none"},
		&cli.BoolFlag{Name: "keep-going", Usage: "store errors and go on, even if the first results are all errors"},
		evaluatorFlag, leaseFlag, recoveriesFlag,
	),
	Chains: true,
	Run:    runWork,
}

func runWork(call *tool.Call) error {
	terms, err := termsOf(call)
	if err != nil {
		return err
	}
	options := work.Options{
		Argv: call.Argv, Stderr: call.Stderr(), Evaluator: call.String("evaluator"),
		Stream: call.Bool("stream"), Jobs: call.Int("jobs"), Timeout: call.Duration("timeout"), KeepGoing: call.Bool("keep-going"),
		Terms: terms, Backoff: 250 * time.Millisecond,
	}
	if options.Home, err = tool.Home(); err != nil {
		observe.Warnf(call.Ctx, "the journal is not kept: %v", err)
	}
	var shortfall error
	err = eachRun(call, site.Writing, func(s *site.Site, run catalog.Run) error {
		outcome, err := work.Work(call.Ctx, s.Catalog, s.Storage, run, options)
		if err != nil {
			return err
		}
		if outcome.Stopped != nil {
			shortfall = fmt.Errorf("run %s is left open: %w", run.ID, outcome.Stopped)
		} else if outcome.Status != catalog.RunCompleted {
			shortfall = fault.Failed.Errorf("run %s is %s", run.ID, outcome.Status)
		} else if outcome.GivenUp > 0 {
			shortfall = fault.Failed.Errorf("run %s: %d chunks were given up", run.ID, outcome.GivenUp).
				WithHint("mend the cause, then create a run with --reuse %s to evaluate only what is missing", run.ID)
		}
		return call.Emit(outcome)
	})
	return cmp.Or(err, shortfall)
}
