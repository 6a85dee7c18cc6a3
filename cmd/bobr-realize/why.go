package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/fetch"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/realize"
	"bobr/lib/tool"
)

var whyVerb = &tool.Verb{
	Name:    "why",
	Args:    "[NAME|FILE...]",
	Summary: "say what made the last build of a name or a file run",
	Description: "Prints a line for each cause, following changed inputs down to the file, config field, variable, tool, " +
		"host or lost content where the change entered. Variables are named, never shown. A FILE is any that exec or bobr-cache wrote. " +
		"A command that is new here is compared with the providers' entries.",
	Examples: []string{"bobr-realize why app", "bobr-realize why obj/main.o --field cause"},
	Flags:    []cli.Flag{tool.StoreFlag, tool.ProvidersFlag},
	Chains:   true,
	Run: func(c *tool.Call) error {
		names, err := c.Operands("name")
		if len(names) == 0 {
			return err
		}
		dir, err := c.StorePath("")
		if err != nil {
			return err
		}
		commands, err := cache.Open(dir)
		if err != nil {
			return err
		}
		providers, err := secondary.Load(c.ProvidersPath())
		if err != nil {
			return err
		}
		fetcher := fetch.New(commands.Store, providers)
		defer fetcher.Close()
		commands.Remote = fetcher
		return emitter[realize.Reason](c)(realize.Why(c.Ctx, commands, names...))
	},
}
