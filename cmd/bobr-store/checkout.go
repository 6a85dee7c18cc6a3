package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// placed is the line for an object that is now at a path.
type placed struct {
	Hash object.Hash `json:"object_hash"`
	Path string      `json:"path"`
}

var checkoutVerb = &tool.Verb{
	Name:    "checkout",
	Args:    "[OBJECT]",
	Summary: "make an exact, independent copy of an object",
	Description: "Replaces the target whole, in one step. Refuses the working directory, its ancestors, the store and, " +
		"without --force, a non-empty directory that bobr did not put there.",
	Examples: []string{"bobr-realize request.json | bobr-store checkout --to out", "bobr-store checkout app/bin/app --to app"},
	Chains:   true,
	Flags: []cli.Flag{
		tool.StoreFlag,
		&cli.StringFlag{Name: "to", Usage: "the `PATH` of the copy (required)"},
		&cli.BoolFlag{Name: "force", Usage: "replace a directory even if bobr did not put it there"},
	},
	Run: func(c *tool.Call) error {
		target := store.Target{Path: c.String("to"), Force: c.Bool("force")}
		if target.Path == "" {
			return fault.Usage.Errorf("--to is required")
		}
		return withParts(c, operand(c), func(ctx context.Context, st *store.Store, _ []string, parts []store.Part) error {
			if err := st.Checkout(ctx, parts[0], target); err != nil {
				return err
			}
			return c.Emit(placed{parts[0].Hash, target.Path})
		})
	},
}
