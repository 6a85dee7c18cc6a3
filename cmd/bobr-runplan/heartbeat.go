package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/run/work"
	"bobr/lib/tool"
)

var heartbeatVerb = &tool.Verb{
	Name:        "heartbeat",
	Args:        "[LEASE...]",
	Summary:     "extend a lease by the time for which it was claimed",
	Description: "Exit 1 means that the lease is lost, or the run cancelled: stop working on the chunk.",
	Examples:    []string{`while sleep 15 && bobr-runplan heartbeat "$lease" >/dev/null; do :; done &`},
	Flags:       site.CatalogFlags(),
	Chains:      true,
	Run: func(call *tool.Call) error {
		return eachLease(call, site.CatalogOnly, func(_ *site.Site, held *work.Held) error {
			return printer(call)(held.Heartbeat(call.Ctx))
		})
	},
}
