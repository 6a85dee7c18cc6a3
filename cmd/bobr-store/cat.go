package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var catVerb = &tool.Verb{
	Name:        "cat",
	Args:        "[OBJECT...]",
	Summary:     "print a stored file",
	Description: "Prints a file object, a file inside an object, or an fs-tree's manifest, after verifying it.",
	Examples:    []string{"bobr-store cat greeting", "bobr-store cat rootfs/etc/passwd"},
	Chains:      true,
	Flags:       []cli.Flag{tool.StoreFlag},
	Run: func(c *tool.Call) error {
		return withParts(c, operands(c), func(ctx context.Context, st *store.Store, _ []string, parts []store.Part) (err error) {
			for i := 0; err == nil && i < len(parts); i++ {
				err = inspect.Cat(ctx, st, parts[i], c.Stdout())
			}
			return err
		})
	},
}
