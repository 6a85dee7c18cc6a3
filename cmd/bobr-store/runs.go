package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var runsVerb = &tool.Verb{
	Name:     "runs",
	Args:     "[RUN...]",
	Summary:  "summarise the logged runs, oldest first",
	Examples: []string{"bobr-store runs --table", "bobr-store runs --last 1 --field slowest"},
	Flags:    []cli.Flag{tool.StoreFlag, &cli.UintFlag{Name: "last", Usage: "only the newest `N` runs"}},
	Run: func(c *tool.Call) error {
		return withAnyStore(c.Ctx, c, store.ReadWrite, func(st *store.Store) (err error) {
			ids := c.Args
			if len(ids) == 0 {
				if ids, err = st.Runs(); err != nil {
					return err
				}
			}
			if last := c.Uint("last"); c.IsSet("last") && last < uint(len(ids)) {
				ids = ids[uint(len(ids))-last:]
			}
			return inspect.Runs(c.Ctx, st, ids, func(run runlog.Summary) error { return c.Emit(run) })
		})
	},
}
