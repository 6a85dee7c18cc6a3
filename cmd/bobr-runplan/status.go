package main

import (
	"cmp"
	"maps"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/network"
	"bobr/lib/tool"
)

type status struct {
	catalog.Run
	Chunks catalog.ChunkCounts `json:"chunks"`
}

var statusVerb = &tool.Verb{
	Name:     "status",
	Args:     "[RUN...]",
	Summary:  "print the state of a run, with its chunks counted by status",
	Examples: []string{"bobr-runplan status nightly", "bobr-runplan status nightly --watch --field chunks"},
	Flags:    site.CatalogFlags(&cli.BoolFlag{Name: "watch", Usage: "print a line at each change, until the run ends"}),
	Chains:   true,
	Run: func(call *tool.Call) error {
		return eachRun(call, site.CatalogOnly, func(s *site.Site, run catalog.Run) (err error) {
			for shown := (status{}); ; {
				var now status
				if now.Run, err = s.Catalog.CompleteRun(call.Ctx, run.ID); err != nil {
					return err
				}
				if now.Chunks, err = s.Catalog.CountChunks(call.Ctx, run.ID); err != nil {
					return err
				}
				if now.Status != shown.Status || !maps.Equal(now.Chunks, shown.Chunks) {
					shown, err = now, call.Emit(now)
				}
				if err != nil || !call.Bool("watch") || now.Status.Ended() {
					return err
				}
				if err := cmp.Or(call.Flush(), network.Sleep(call.Ctx, time.Second/2)); err != nil {
					return err
				}
			}
		})
	},
}
