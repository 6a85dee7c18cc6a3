package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/run/work"
	"bobr/lib/tool"
)

var releaseVerb = &tool.Verb{
	Name:     "release",
	Args:     "[LEASE...]",
	Summary:  "give a claimed chunk back for another try",
	Examples: []string{`bobr-runplan release "$lease"`, `./score < cases.jsonl > results.jsonl || bobr-runplan release --failed "$lease"`},
	Flags: site.CatalogFlags(recoveriesFlag,
		&cli.BoolFlag{Name: "failed", Usage: "count it as a recovery, so that a chunk which always fails is given up in the end"}),
	Chains: true,
	Run: func(call *tool.Call) error {
		terms, err := recoveryTerms(call)
		if err != nil {
			return err
		}
		return eachLease(call, site.CatalogOnly, func(_ *site.Site, held *work.Held) error {
			return printer(call)(held.Release(call.Ctx, terms, call.Bool("failed")))
		})
	},
}
