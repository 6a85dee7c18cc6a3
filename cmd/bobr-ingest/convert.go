package main

import "bobr/lib/tool"

var convertVerb = &tool.Verb{
	Name:        "convert",
	Args:        "[FILE...]",
	Summary:     "print records as a native JSONL dataset, without storing it",
	Description: "Nothing is printed unless all of the input is valid.\n\n" + inputHelp,
	Examples: []string{
		"bobr-ingest convert qa.csv --input question --expected answer > qa.jsonl",
		"bobr-ingest convert task.json --records examples --input input --expected target",
		"bobr-ingest convert train-*.parquet --input prompt --id task_id --name train",
	},
	Flags: sizeFlags(),
	Run: func(call *tool.Call) error {
		source, err := openInput(call, call.Args, sizes(call))
		if err != nil {
			return err
		}
		defer source.Close()
		return source.Export(call.Ctx, call.EmitLines)
	},
}
