package main

import (
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/builds/pin"
	"bobr/lib/builds/realize"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var execVerb = &tool.Verb{
	Name:    "exec",
	Args:    "-- CMD...",
	Summary: "run one command unless its result is cached, and restore its outputs",
	Description: "The command runs in a private directory that holds copies of its inputs, with a fixed environment. " +
		"Its key covers the arguments, the content of inputs and tools, the declared variables and the host's installed packages. " +
		"Each output is replaced whole. What the command prints goes to stderr.",
	Examples: []string{
		"bobr-realize exec --in src --out app -- cc -O2 src/main.c -o app",
		`bobr-realize exec --in go.mod --in main.go --out app --tool "$(go env GOROOT)" --cache-dir GOCACHE -- go build -o app .`,
	},
	Flags: []cli.Flag{
		&cli.StringSliceFlag{Name: "in", Usage: "a file or directory `PATH` that the command reads"},
		&cli.StringSliceFlag{Name: "out", Usage: "a file or directory `PATH` that the command writes"},
		&cli.StringSliceFlag{Name: "tool", Usage: "a further `PROGRAM`, or a whole installation directory, that it uses"},
		&cli.StringSliceFlag{Name: "env", Usage: "set `NAME=VALUE`; NAME alone passes your value on"},
		&cli.StringSliceFlag{Name: "cache-dir", Usage: "point the `VARIABLE` at a lasting directory whose content is not keyed"},
		&cli.StringFlag{Name: "host", Usage: "`any` leaves the host's installed packages out of the key"},
		&cli.StringFlag{Name: "name", Usage: "`NAME` for refs, logs and `why` (default: from the first output)"},
		&cli.BoolFlag{Name: "force", Usage: "replace a non-empty output directory even if bobr did not put it there"},
		buildcli.RehashFlag, dryRunFlag, checkFlag, tool.StoreFlag, tool.ProvidersFlag,
	},
	Run: exec,
}

func exec(c *tool.Call) error {
	opts, err := options(c, recipe.Settings{Progress: recipe.Progress{Mode: "auto"}})
	if err != nil {
		return err
	}
	opts.Hashes, opts.Output = buildcli.Hashes(c.Bool("rehash")), c.Stderr()
	command := pin.Exec{
		Argv: c.Argv, Inputs: c.StringSlice("in"), Outputs: c.StringSlice("out"), Tools: c.StringSlice("tool"),
		Env: c.StringSlice("env"), CacheDirs: c.StringSlice("cache-dir"), Host: c.String("host"), Name: c.String("name"),
		Stdin: os.Stdin,
	}
	plan, err := command.Plan(c.Ctx, opts.Hashes)
	if err != nil {
		return err
	}
	if isTrial(c) {
		return tryPlan(c.Ctx, c, plan, opts)
	}
	result, err := realize.Restore(c.Ctx, plan, opts, command.Targets(plan, store.Target{Force: c.Bool("force"), Umask: umask()}))
	if err != nil {
		return err
	}
	return c.Emit(result)
}

// umask can only be read by setting it, so it is called while nothing creates files.
func umask() uint32 {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return uint32(mask) & 0o077
}
