package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var diffVerb = &tool.Verb{
	Name:        "diff",
	Args:        "[OBJECT...]",
	Summary:     "list the paths at which two objects differ",
	Description: "Takes exactly two objects. Either may be an fs-tree or a part of an object. Owners and modes count only between two fs-trees.",
	Examples:    []string{"bobr-store diff app-1.0 app-1.1 --table", "bobr-store diff --exit-code rootfs/etc config"},
	Chains:      true,
	Flags:       []cli.Flag{tool.StoreFlag, &cli.BoolFlag{Name: "exit-code", Usage: "exit 1 if they differ"}},
	Run: func(c *tool.Call) error {
		two := func() ([]string, error) {
			operands, err := c.Operands(hashField)
			if err == nil && len(operands) != 2 {
				err = fault.Usage.Errorf("two objects are needed, not %d", len(operands))
			}
			return operands, err
		}
		return withParts(c, two, func(ctx context.Context, st *store.Store, _ []string, parts []store.Part) error {
			changes, err := inspect.Diff(ctx, st, parts[0], parts[1])
			if err == nil {
				err = emitAll(c, changes)
			}
			if err == nil && len(changes) > 0 && c.Bool("exit-code") {
				return tool.Exit(1)
			}
			return err
		})
	},
}
