package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/run/work"
	"bobr/lib/tool"
)

var casesVerb = &tool.Verb{
	Name:        "cases",
	Args:        "[LEASE...]",
	Summary:     "print the cases of a claimed chunk that need a result",
	Description: "Nothing is printed until every batch that the chunk touches is verified, and its cases are proved to be those of the plan.",
	Examples:    []string{`bobr-runplan cases "$lease" | ./score > results.jsonl`},
	Flags:       site.Flags(),
	Chains:      true,
	Run: func(call *tool.Call) error {
		return eachLease(call, site.Reading, func(s *site.Site, held *work.Held) error {
			return held.Cases(call.Ctx, s.Storage, call.EmitLines)
		})
	},
}
