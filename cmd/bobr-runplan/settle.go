package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var settleVerb = &tool.Verb{
	Name:    "settle",
	Args:    "LEASE [FILE]",
	Summary: "finish a claimed chunk with the results in FILE or on stdin",
	Description: `Results are lines of {"case_id","value"}; see work. A case without one is missing. One malformed, foreign or ` +
		`repeated result refuses them all with exit 2, and leaves the lease as it was. A lapsed lease is exit 1. ` +
		`Settling again with the same token and results succeeds, and counts once.

While it waits for its input, settle sends heartbeats.`,
	Examples: []string{`bobr-runplan settle "$lease" results.jsonl`, `bobr-runplan settle "$lease" --failed`},
	Flags: site.Flags(
		&cli.BoolFlag{Name: "failed", Usage: "give the chunk up without results, for good"},
		&cli.BoolFlag{Name: "allow-empty", Usage: "accept input without a result, which leaves every case missing"},
		evaluatorFlag,
	),
	Run: runSettle,
}

func runSettle(call *tool.Call) error {
	if call.Bool("failed") && call.Arg(1) != "" {
		return fault.Usage.Errorf("--failed takes no results")
	}
	token, err := catalog.ParseToken(call.Arg(0))
	if err != nil {
		return err
	}
	s, err := site.Writing(call)
	if err != nil {
		return err
	}
	defer s.Close()
	held, err := work.Hold(call.Ctx, s.Catalog, token)
	if err != nil {
		return err
	}
	if call.Bool("failed") {
		return printer(call)(held.Fail(call.Ctx))
	}
	results, err := call.Open(call.Arg(1))
	if err != nil {
		return err
	}
	defer results.Close()
	return printer(call)(held.Settle(call.Ctx, s.Storage, work.Results{
		Lines: results, Name: results.Name, Evaluator: call.String("evaluator"), AllowEmpty: call.Bool("allow-empty"),
	}))
}
