package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/store"
	"bobr/lib/builds/upkeep"
	"bobr/lib/tool"
)

var duVerb = &tool.Verb{
	Name:    "du",
	Summary: "add up the space that the store takes",
	Description: "bytes is the size of the content, which gc --max-size bounds; disk_bytes also has logs, links and block overhead. " +
		"A file with several names counts once.",
	Examples: []string{"bobr-store du --field bytes", "bobr-store du --areas --table"},
	Flags:    []cli.Flag{tool.StoreFlag, &cli.BoolFlag{Name: "areas", Usage: "print a line for each directory of the store"}},
	Run: func(c *tool.Call) error {
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error {
			var usage upkeep.Usage
			err := withAnyStore(ctx, c, store.ReadWrite, func(st *store.Store) (err error) {
				usage, err = upkeep.Measure(ctx, st)
				return err
			})
			switch {
			case err != nil:
				return err
			case c.Bool("areas"):
				return emitAll(c, usage.Areas)
			default:
				return c.Emit(usage)
			}
		})
	},
}
