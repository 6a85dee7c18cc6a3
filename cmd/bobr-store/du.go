package main

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/store"
	"bobr/lib/builds/upkeep"
	"bobr/lib/tool"
)

var duVerb = &tool.Verb{
	Name:    "du",
	Summary: "add up the space that the store takes",
	Description: "bytes is the size of the content; disk_bytes is the blocks of everything, which gc --max-size bounds. " +
		"A file with several names counts once.",
	Examples: []string{"bobr-store du --field bytes", "bobr-store du --areas --table"},
	Flags:    []cli.Flag{tool.StoreFlag, &cli.BoolFlag{Name: "areas", Usage: "print a line for each directory of the store"}},
	Run: func(c *tool.Call) error {
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error {
			var usage upkeep.Usage
			err := withAnyStore(ctx, c, store.ReadWrite, func(st *store.Store) (err error) {
				usage, err = upkeep.Measure(ctx, st, hashesOf(c, st))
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

// hashesOf returns the path from the store to the home's cache of file hashes, which
// counts as part of the user's usual store. For any other store it returns "".
func hashesOf(c *tool.Call, st *store.Store) store.Area {
	home, err := tool.Home()
	if err != nil {
		return ""
	}
	if usual, _ := filepath.EvalSymlinks(filepath.Join(home, "store")); c.IsSet(tool.StoreFlag.Name) && usual != st.Dir() {
		return ""
	}
	hashes, err := filepath.EvalSymlinks(filepath.Join(home, "hashes"))
	if err != nil {
		return ""
	}
	path, _ := filepath.Rel(st.Dir(), hashes)
	return store.Area(path)
}
