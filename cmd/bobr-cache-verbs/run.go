package main

import (
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/cachecli"
	"bobr/lib/builds/cache"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var runVerb = &tool.Verb{
	Name:    "run",
	Args:    "CMD...",
	Summary: "run a command, or replay it if nothing that it used has changed",
	Description: "After a hit, the files, stdout, stderr and exit status are those that running it would have given. " +
		"A trace cannot see the clock, random numbers or file times, so name only a command that does not depend on them. " +
		"For make, ninja, cmake, meson, configure and go, run means all.",
	Examples: []string{"bobr-cache make -j8", `make CC="bobr-cache cc"`, "bobr-cache --env LANG python3 gen.py schema.json"},
	Flags: []cli.Flag{
		&cli.StringSliceFlag{Name: "env", Usage: "let the command see, and be keyed on, only PATH and the variables given by `NAME`"},
		&cli.StringSliceFlag{Name: "ignore", Usage: "neither key nor restore `PATH`, such as a tool's own cache"},
		&cli.BoolFlag{Name: "relocatable", Usage: "share the result with other checkouts"},
		&cli.BoolFlag{Name: "check", Usage: "run it even on a hit, and exit 1 if the result differs from the stored one"},
		tool.StoreFlag, tool.ProvidersFlag,
	},
	Run: run,
}

func run(c *tool.Call) error {
	if cache.IsDriver(c.Argv[0]) {
		for _, flag := range []string{"env", "ignore", "relocatable", "check"} {
			if c.IsSet(flag) {
				return fault.Usage.Errorf("--%s applies to one command, and %s runs a whole build", flag, c.Argv[0]).
					WithHint("put bobr-cache --%s before that command in the build file", flag)
			}
		}
		return all(c)
	}
	opened, err := open(c)
	if err != nil {
		return err
	}
	cmd := cache.Command{
		Args: c.Argv, Env: os.Environ(), Ignore: c.StringSlice("ignore"), Relocatable: c.Bool("relocatable"), Check: c.Bool("check"),
	}
	if names := c.StringSlice("env"); len(names) > 0 {
		if at := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "=") }); at >= 0 {
			name, _, _ := strings.Cut(names[at], "=")
			return fault.Usage.Errorf("--env takes a name, without a value").WithHint("write %s=VALUE bobr-cache --env %[1]s", name)
		}
		cmd.KeyAllEnv = true
		cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return name != "PATH" && !slices.Contains(names, name)
		})
	}
	return exit(cachecli.Run(c.Ctx, opened, cmd))
}
