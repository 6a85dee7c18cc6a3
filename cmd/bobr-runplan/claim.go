package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/tool"
)

var claimVerb = &tool.Verb{
	Name:    "claim",
	Args:    "[RUN]",
	Summary: "lease the next free chunk of a run",
	Description: `The line's lease_token is what cases, heartbeat, settle and release take. The exit code is 1 once ` +
		`the run has ended, and 75 while other workers hold all the chunks that are left.`,
	Examples: []string{
		`while lease=$(bobr-runplan claim nightly --wait --field lease_token); do bobr-runplan cases "$lease" | ./score | bobr-runplan settle "$lease"; done`,
	},
	Flags: site.CatalogFlags(leaseFlag, recoveriesFlag, evaluatorFlag,
		&cli.BoolFlag{Name: "wait", Usage: "wait until a chunk is free or the run ends, instead of exiting 75"}),
	Chains: true,
	Run: func(call *tool.Call) error {
		terms, err := termsOf(call)
		if err != nil {
			return err
		}
		return eachRun(call, site.CatalogOnly, func(s *site.Site, run catalog.Run) error {
			if _, err := work.Admit(run, call.String("evaluator")); err != nil {
				return err
			}
			return printer(call)(work.Claim(call.Ctx, s.Catalog, run, terms, call.Bool("wait")))
		})
	},
}
