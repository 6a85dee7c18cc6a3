package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/realize"
	"bobr/lib/tool"
)

var whyVerb = &tool.Verb{
	Name:    "why",
	Args:    "[NAME...]",
	Summary: "say what made the last build of a name run",
	Description: "Prints a line for each cause, following changed inputs down to the file, config field, variable, tool, " +
		"host or lost content where the change entered. Variables are named, never shown. The path of an output of `exec` serves as its name.",
	Examples: []string{"bobr-realize why app", "bobr-realize why obj/main.o --field cause"},
	Flags:    []cli.Flag{tool.StoreFlag},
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
		return emitter[realize.Reason](c)(realize.Why(c.Ctx, dir, names...))
	},
}
