package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/idmap"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var runVerb = &tool.Verb{
	Name:    "run",
	Args:    "[REQUEST]",
	Summary: "make the goals of a request complete objects in the store",
	Description: "Reads a request from a file or stdin and prints one line for each goal that succeeded. " +
		"`bobr-hash pin` makes a request of a recipe file. Flags take precedence over the request's own settings.",
	Examples: []string{
		"bobr-hash pin bobr.yaml | bobr-realize | bobr-store checkout --to out",
		"bobr-hash pin bobr.yaml | bobr-realize --dry-run --table",
		"bobr-realize run request.json --goal app --jobs 4 --keep-going",
	},
	Flags: []cli.Flag{
		buildcli.GoalFlag, buildcli.RehashFlag,
		&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Usage: "run at most `N` builders at once", DefaultText: "the usable processors"},
		&cli.BoolFlag{Name: "keep-going", Aliases: []string{"k"}, Usage: "after a failure, finish the nodes that do not depend on it"},
		dryRunFlag, checkFlag, tool.StoreFlag, tool.ProvidersFlag,
		&cli.StringFlag{Name: "logs", Usage: "unused `DIR` for the run's logs (default: a new one in the store)"},
		&cli.StringFlag{Name: "work", Usage: "`DIR` for scratch, on the store's file system (default: a new one in the store)"},
		&cli.StringFlag{Name: "run-id", Usage: "the run's `ID` (default: the local time)"},
	},
	Chains: true,
	Run:    run,
}

func run(c *tool.Call) (err error) {
	if c.IsSet("jobs") && c.Int("jobs") < 1 {
		return fault.Usage.Errorf("--jobs must be at least 1")
	}
	text, carried := idmap.Carried()
	if !carried {
		if text, err = buildcli.ReadRequest(c); text == nil {
			return err
		}
	}
	request, plan, err := buildcli.Plan(c, text)
	if err != nil {
		return err
	}
	opts, err := options(c, withFlags(c, request.Settings))
	if err != nil {
		return err
	}
	opts.KeepGoing, opts.Hashes = c.Bool("keep-going"), buildcli.Hashes(false)
	shapeDisplay(c, request.Settings)
	work := func(ctx context.Context) error {
		if isTrial(c) {
			return tryPlan(ctx, c, plan, opts)
		}
		return emitter[realize.Result](c)(realize.Run(ctx, plan, opts))
	}
	if table.UsesOwners(plan) || opts.Providers.HasContent() {
		return idmap.Run(c.Ctx, text, work)
	}
	return work(c.Ctx)
}

func withFlags(c *tool.Call, s recipe.Settings) recipe.Settings {
	s.Jobs, s.RunID = cmp.Or(c.Int("jobs"), s.Jobs), cmp.Or(c.String("run-id"), s.RunID)
	s.Logs, s.Work = cmp.Or(c.String("logs"), s.Logs), cmp.Or(c.String("work"), s.Work)
	return s
}

func shapeDisplay(c *tool.Call, s recipe.Settings) {
	if s.Quiet {
		c.Quiet()
	}
	switch s.Progress.Mode {
	case "summary":
		c.LimitProgress(1)
	case "fixed":
		c.LimitProgress(s.Progress.MaxLines)
	}
}
