package main

import (
	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/tool"
)

// listed is as much of a run as fits a table; status has the rest.
type listed struct {
	ID         uuid.UUID          `json:"run_id"`
	Name       *string            `json:"name"`
	Status     catalog.RunStatus  `json:"status"`
	GateStatus profile.GateStatus `json:"gate_status"`
	CaseCount  int                `json:"case_count"`
	Dataset    uuid.UUID          `json:"dataset"`
	catalog.Creation
	Meta map[string]string `json:"meta"`
}

var listVerb = &tool.Verb{
	Name:     "list",
	Summary:  "list the runs, oldest first",
	Examples: []string{"bobr-runplan list --table", "bobr-runplan list --unfinished | bobr-runplan cancel"},
	Flags:    site.CatalogFlags(&cli.BoolFlag{Name: "unfinished", Usage: "list only the runs that have not ended"}),
	Run: func(call *tool.Call) error {
		s, err := site.CatalogOnly(call)
		if err != nil {
			return err
		}
		defer s.Close()
		unfinished := call.Bool("unfinished")
		return s.Catalog.Runs(call.Ctx, func(r catalog.Run) error {
			if unfinished && r.Status.Ended() {
				return nil
			}
			return call.Emit(listed{r.ID, r.Name, r.Status, r.GateStatus, r.CaseCount, r.Dataset, r.Creation, r.Meta})
		})
	},
}
