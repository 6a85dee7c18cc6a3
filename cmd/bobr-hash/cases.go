package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/tool"
)

var casesVerb = &tool.Verb{
	Name:        "cases",
	Args:        "[FILE]",
	Summary:     "print the ordinal, id and hash of each case of a native dataset",
	Description: "FILE is read as by the verb dataset. Nothing is printed unless all of it is valid.",
	Examples: []string{
		"bobr-hash cases cases.jsonl --table",
		"bobr-hash cases cases.jsonl --field case_hash | sort | uniq -d",
	},
	Flags: []cli.Flag{datasetFormatFlag},
	Run: func(call *tool.Call) error {
		return withDataset(call, func(source *pipeline.Source) error { return source.ExportMembers(call.Ctx, call.EmitLines) })
	},
}
