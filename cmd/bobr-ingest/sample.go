package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/sample"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var sampleVerb = &tool.Verb{
	Name:    "sample",
	Args:    "[DATASET]",
	Summary: "print a random subset of a dataset as native JSONL",
	Description: `DATASET is a file, to which the mapping flags apply, or else a dataset of the catalog.

The cases keep their ids and their order. One seed always draws the same cases, and a larger sample holds every smaller one. The sample is a dataset of its own: --name names it, by default NAME-sample-COUNT-SEED.`,
	Examples: []string{
		"bobr-ingest sample gsm8k --count 100 --seed 1 | bobr-ingest",
		"bobr-ingest sample qa.csv --input question --count 20 --name smoke > smoke.jsonl",
	},
	Flags: site.Flags(sizeFlags(
		&cli.IntFlag{Name: "count", Usage: "draw `N` cases"},
		&cli.Uint64Flag{Name: "seed", Usage: "the `NUMBER` that decides which (default: 0)"},
	)...),
	Chains: true,
	Run:    runSample,
}

func runSample(call *tool.Call) error {
	if call.Int("count") < 1 {
		return fault.Usage.Errorf("a sample needs at least one case").WithHint("give --count N")
	}
	options, err := inputOptions(call, sizes(call))
	if err != nil {
		return err
	}
	draw := sample.Options{Count: call.Int("count"), Seed: call.Uint64("seed"), Name: options.Name, Scratch: options.Read.Scratch}
	options.Name = ""
	operand := call.Arg(0) // "-" is the data itself; with no operand, stdin names the dataset
	if operand == "" {
		if operand, err = call.Operand(datasetFields...); err != nil {
			return err
		}
	}
	from, done, err := openStream(call, operand, options)
	if err != nil {
		return err
	}
	defer done()
	return sample.Export(call.Ctx, from, draw, call.EmitLines)
}
