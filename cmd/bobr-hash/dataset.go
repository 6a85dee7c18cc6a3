package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input"
	"bobr/lib/tool"
)

// largestCase is the most that any storage setting allows, so that whatever can be
// uploaded can be hashed.
const largestCase = 64 << 20

var datasetFormatFlag = &cli.StringFlag{Name: "input-format", Usage: "read the file as `FORMAT`: jsonl, json or yaml (default: by its content)"}

var datasetVerb = &tool.Verb{
	Name:    "dataset",
	Args:    "[FILE]",
	Summary: "validate a native dataset and print its identities",
	Description: `FILE is JSONL, JSON or YAML, plain or compressed with gzip or zstd. Equal values give equal identities in every format. For other records, pipe in the output of bobr-ingest convert.

Limits: 8 GiB a file, 16 MiB for YAML; 64 MiB a case; 126 levels of nesting.`,
	Examples: []string{
		"bobr-hash dataset cases.jsonl",
		"bobr-ingest convert qa.csv --input question | bobr-hash dataset --field dataset_hash",
	},
	Flags: []cli.Flag{datasetFormatFlag},
	Run: func(call *tool.Call) error {
		return withDataset(call, func(source *pipeline.Source) error {
			identity, err := source.Scan(call.Ctx, nil)
			if err != nil {
				return err
			}
			return call.Emit(identity)
		})
	},
}

func withDataset(call *tool.Call, do func(*pipeline.Source) error) error {
	format, err := input.ParseFormat(call.String("input-format"))
	if err != nil {
		return err
	}
	path, options := cmp.Or(call.Arg(0), "-"), input.Options{Format: format, RecordBytes: largestCase, FieldsBytes: largestCase}
	if path == "-" {
		if options.Stdin, err = call.Open(call.Arg(0)); err != nil {
			return err
		}
	}
	source, err := input.OpenDataset(path, options)
	if err != nil {
		return err
	}
	defer source.Close()
	return do(source)
}
