package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var newRunVerb = &tool.Verb{
	Name:        "new-run",
	Summary:     "claim a run id and its log and work directories",
	Description: "For drivers that write into a run's log directory. Start the run within an hour, or gc takes the claim for dead.",
	Examples:    []string{"bobr-store new-run --field run_id"},
	Flags:       []cli.Flag{tool.StoreFlag},
	Run: func(c *tool.Call) error {
		return withStore(c.Ctx, c, store.Create, func(st *store.Store) error {
			run, err := st.NewRun()
			if err != nil {
				return err
			}
			return c.Emit(struct {
				store.Run
				Store string `json:"store"`
			}{run, st.Dir()})
		})
	},
}
