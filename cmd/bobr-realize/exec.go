package main

import (
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/builds/cache"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/step"
	"bobr/lib/tool"
)

var execVerb = &tool.Verb{
	Name:    "exec",
	Args:    "-- CMD...",
	Summary: "run one command unless its result is cached, and restore its outputs",
	Description: "This is bobr-cache with declarations, a name and a JSON line. The command runs in place, with your PATH and " +
		"otherwise a fixed environment. Whatever it reads is keyed, declared or not. What it prints goes to stderr, also on a hit.",
	Examples: []string{
		"bobr-realize exec --out app -- cc -O2 src/main.c -o app",
		"bobr-realize exec --in src --out app --cache-dir GOCACHE -- go build -trimpath -buildvcs=false -o app ./src",
	},
	Flags: []cli.Flag{
		&cli.StringSliceFlag{Name: "in", Usage: "key the content of a file or directory `PATH`, read or not"},
		&cli.StringSliceFlag{Name: "out", Usage: "a file or directory `PATH` that the command must write; a directory starts absent"},
		&cli.StringSliceFlag{Name: "tool", Usage: "key a `PROGRAM`, or a whole installation directory, and put it on PATH"},
		&cli.StringSliceFlag{Name: "env", Usage: "set `NAME=VALUE`; NAME alone passes your value on"},
		&cli.StringSliceFlag{Name: "cache-dir", Usage: "point the `VARIABLE` at a lasting directory whose content is not keyed"},
		&cli.StringFlag{Name: "host", Usage: "where commands cannot be traced, `any` leaves the installed packages out of the key"},
		&cli.StringFlag{Name: "name", Usage: "`NAME` for the ref and for why (default: from the first output)"},
		&cli.BoolFlag{Name: "force", Usage: "replace an output directory even if it holds files that bobr did not put there"},
		buildcli.RehashFlag, dryRunFlag, checkFlag, tool.StoreFlag, tool.ProvidersFlag,
	},
	Run: exec,
}

func exec(c *tool.Call) error {
	opts, err := options(c, recipe.Settings{Progress: recipe.Progress{Mode: "auto"}})
	if err != nil {
		return err
	}
	s := &step.Step{
		Argv: c.Argv, Inputs: c.StringSlice("in"), Outputs: c.StringSlice("out"), Tools: c.StringSlice("tool"),
		Env: c.StringSlice("env"), CacheDirs: c.StringSlice("cache-dir"), Host: c.String("host"), Name: c.String("name"),
		Force: c.Bool("force"), Providers: opts.Providers, ProvidersFile: c.ProvidersPath(), Stdin: os.Stdin, Output: os.Stderr,
	}
	if s.Cache, err = cache.Open(opts.Store); err != nil {
		return err
	}
	s.Cache.Rehash = c.Bool("rehash")
	if err := s.Prepare(c.Ctx); err != nil {
		return err
	}
	switch {
	case s.MustLower():
		return execLowered(c, s, opts)
	case c.Bool("dry-run"):
		return emitOne[realize.Forecast](c)(s.DryRun(c.Ctx))
	case c.Bool("check"):
		comparison, err := s.Check(c.Ctx)
		if comparison.Outcome == "" {
			return err
		}
		return emitter[realize.Comparison](c)([]realize.Comparison{comparison}, err)
	}
	return emitOne[step.Result](c)(s.Run(c.Ctx))
}

func emitOne[T any](c *tool.Call) func(T, error) error {
	return func(line T, err error) error {
		if err != nil {
			return err
		}
		return c.Emit(line)
	}
}

// execLowered runs the step as a Command node.
func execLowered(c *tool.Call, s *step.Step, opts realize.Options) error {
	opts.Hashes, opts.Output = buildcli.Hashes(c.Bool("rehash")), c.Stderr()
	plan, err := s.Lower(c.Ctx, opts.Hashes)
	if err != nil {
		return err
	}
	if isTrial(c) {
		return tryPlan(c.Ctx, c, plan, opts)
	}
	return emitOne[realize.Result](c)(realize.Restore(c.Ctx, plan, opts, s.Targets(umask())))
}

// umask can only be read by setting it, so it is called while nothing creates files.
func umask() uint32 {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return uint32(mask) & 0o077
}
