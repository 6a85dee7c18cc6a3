package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// The flags that run and exec share.
var (
	dryRunFlag = &cli.BoolFlag{Name: "dry-run", Usage: "say for each node whether it is cached or would be built, and why"}
	checkFlag  = &cli.BoolFlag{Name: "check", Usage: "build again, change no mapping, and list the files that differ"}
)

// options adds the store and the providers that flags and variables name to a request's own settings.
func options(c *tool.Call, settings recipe.Settings) (opts realize.Options, err error) {
	if c.Bool("dry-run") && c.Bool("check") {
		return opts, fault.Usage.Errorf("--dry-run and --check exclude each other")
	}
	opts.Settings = settings
	if opts.Store, err = c.StorePath(settings.Store); err != nil {
		return opts, err
	}
	opts.StoreExists = settings.Store != "" && !c.IsSet("store")
	ofRequest, err := secondary.Decode(settings.Secondaries)
	if err != nil {
		return opts, err
	}
	ofFile, err := secondary.Load(c.ProvidersPath())
	opts.Providers = ofRequest.Then(ofFile)
	return opts, err
}

func isTrial(c *tool.Call) bool { return c.Bool("dry-run") || c.Bool("check") }

// tryPlan does what --dry-run or --check asks for.
func tryPlan(ctx context.Context, c *tool.Call, plan *recipe.Plan, opts realize.Options) error {
	if c.Bool("dry-run") {
		return emitter[realize.Forecast](c)(realize.DryRun(ctx, plan, opts))
	}
	return emitter[realize.Comparison](c)(realize.Check(ctx, plan, opts))
}

// emitter prints what was achieved even if something failed.
func emitter[T any](c *tool.Call) func([]T, error) error {
	return func(lines []T, err error) error {
		for _, line := range lines {
			if emitErr := c.Emit(line); emitErr != nil {
				return errors.Join(err, emitErr)
			}
		}
		return err
	}
}
