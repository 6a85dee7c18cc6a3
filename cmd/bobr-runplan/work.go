package main

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var workVerb = &tool.Verb{
	Name:    "work",
	Args:    "[RUN...] -- CMD...",
	Summary: "feed a command the cases of a run, and settle what it prints",
	Description: `CMD starts once for each chunk. It reads lines of {"case_id","case_ordinal","case_hash","source","bindings"} ` +
		`and prints lines of {"case_id","value"}, which may add binding_id, outcome, unit, message (1,024 bytes) and output ` +
		`(1 MiB, 128 MiB a chunk). Any number of workers may share a run; each ends when the run does.

If CMD fails, what it printed is kept and only the unanswered cases are sent again. Its exit 75, or an outage of ` +
		`storage or catalog, only causes a pause. A case may be sent more than once, but counts once. ` +
		`If CMD keeps failing before it has answered any case, the worker stops and leaves the run open.

The exit code is 1 if the worker stopped so, or gave a chunk up, or the run was cancelled. Whether the run passed is for report to say.`,
	Examples: []string{
		"bobr-runplan create qa | bobr-runplan work -- ./score | bobr-runplan report",
		"bobr-runplan work nightly --jobs 8 --timeout 10m -- python3 evaluate.py",
	},
	Flags: site.Flags(
		&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: 1, Usage: "run up to `N` commands at once"},
		&cli.DurationFlag{Name: "timeout", Usage: "stop a command that has run for `TIME`, such as 10m", DefaultText: "none"},
		leaseFlag, recoveriesFlag,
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
		Command: work.Command{Argv: call.Argv, Timeout: call.Duration("timeout"), Stderr: call.Stderr()},
		Jobs:    call.Int("jobs"), Terms: terms, Backoff: 250 * time.Millisecond,
	}
	var shortfall error
	err = eachRun(call, site.Writing, func(s *site.Site, run catalog.Run) error {
		outcome, err := work.Work(call.Ctx, s.Catalog, s.Storage, run, options)
		if err != nil {
			return err
		}
		if outcome.Broken != nil {
			shortfall = fault.Failed.Errorf("run %s: stopped, because the command never answered a case: %v", run.ID, outcome.Broken).
				WithHint("mend the command and work the run again; if these cases are at fault, --max-recoveries 0 gives their chunks up")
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
