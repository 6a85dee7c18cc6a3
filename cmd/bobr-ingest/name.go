package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var replaceFlag = &cli.BoolFlag{Name: "replace", Usage: "take the name over from another person, or the label from other content"}

var nameVerb = &tool.Verb{
	Name:    "name",
	Args:    "NAME [DATASET]",
	Summary: "point a name at a dataset, or list where it has pointed",
	Description: `A name belongs to whoever last gave it other content: $BOBR_USER, or else the login name. ` +
		`The dataset keeps its other names, and its identities.`,
	Examples: []string{"bobr-ingest name gsm8k gsm8k@v1", "bobr-ingest name gsm8k --history --table"},
	Flags:    site.CatalogFlags(replaceFlag, &cli.BoolFlag{Name: "history", Usage: "list where the name has pointed, oldest first"}),
	Run:      runName,
}

func runName(call *tool.Call) error {
	name, history := call.Arg(0), call.Bool("history")
	if history != (len(call.Args) == 1) {
		return fault.Usage.Errorf("give either a DATASET for the name to mean, or --history")
	}
	if err := catalog.CheckName(name); err != nil {
		return err
	}
	s, err := site.CatalogOnly(call)
	if err != nil {
		return err
	}
	defer s.Close()
	if history {
		moves, err := s.Catalog.History(call.Ctx, name)
		for i := 0; i < len(moves) && err == nil; i++ {
			err = call.Emit(moves[i])
		}
		return err
	}
	upload, err := ingest.Name(call.Ctx, s.Catalog, call.Arg(1), catalog.Naming{Name: name, Replace: call.Bool("replace")})
	if err != nil {
		return err
	}
	return call.Emit(upload)
}
