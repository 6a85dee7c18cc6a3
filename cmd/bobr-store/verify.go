package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/store"
	"bobr/lib/builds/upkeep"
	"bobr/lib/tool"
)

var verifyVerb = &tool.Verb{
	Name:    "verify",
	Summary: "rehash everything, and print a line for each fault",
	Description: "Also checks that mappings, refs and fs-trees lead to content. Builds may go on meanwhile. " +
		"Exits 1 if a fault remains.",
	Examples: []string{"bobr-store verify", "bobr-store verify --repair --table"},
	Flags: []cli.Flag{
		tool.StoreFlag,
		&cli.BoolFlag{Name: "repair", Usage: "move damaged content aside, so that the next run fetches or builds it again"},
	},
	Run: func(c *tool.Call) error {
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error {
			var found upkeep.Findings
			err := withAnyStore(ctx, c, store.ReadWrite, func(st *store.Store) (err error) {
				found, err = upkeep.Verify(ctx, st)
				return err
			})
			if err == nil && len(found.Faults) > 0 && c.Bool("repair") { // only now must others be locked out
				err = withStore(ctx, c, store.Exclusive, func(st *store.Store) (err error) {
					found, err = upkeep.Repair(ctx, st)
					return err
				})
			}
			if err == nil {
				err = emitAll(c, found.Faults)
			}
			return cmp.Or(err, found.Err())
		})
	},
}
