package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/blob"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/run/bundle"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var importVerb = &tool.Verb{
	Name:    "import",
	Args:    "[FILE]",
	Summary: "read an exported run into this catalog and storage",
	Description: `The whole stream is verified before anything is written. The dataset and the run keep their ids, dates and creators, ` +
		`and the run its report. The same command again changes nothing, or continues an import that was interrupted.

Limits: --scratch-bytes for the whole stream once unpacked; 128 MiB for one chunk's results, and for one object of outputs.`,
	Examples: []string{"bobr-runplan import nightly.tar.zst | bobr-runplan report"},
	Flags: site.Flags(waitFlag,
		&cli.Int64Flag{Name: "scratch-bytes", Value: scratch.DefaultQuota, Usage: "keep at most `N` bytes in temporary files"}),
	Run: runImport,
}

func runImport(call *tool.Call) error {
	space := &scratch.Space{Quota: call.Int64("scratch-bytes")}
	if space.Quota < 0 {
		return fault.Usage.Errorf("--scratch-bytes cannot be negative")
	}
	verify := func(owner *blob.Owner) (*bundle.Bundle, error) {
		in, err := call.Open(call.Arg(0))
		if err != nil {
			return nil, err
		}
		defer in.Close()
		return bundle.Read(call.Ctx, in, in.Name, owner, space)
	}
	return site.Publish(call, verify, func(verified *bundle.Bundle, target ingest.Target) error {
		return printer(call)(verified.Import(call.Ctx, target))
	})
}
