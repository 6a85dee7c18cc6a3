package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/cache"
	"bobr/lib/tool"
)

var statsVerb = &tool.Verb{
	Name:        "stats",
	Summary:     "count the hits, the misses and the commands that were not kept",
	Description: "uncached has a count for each reason. bytes is the disk space that BOBR_CACHE_SIZE bounds.",
	Examples:    []string{"bobr-cache stats", "bobr-cache stats --zero --field hits"},
	Flags:       []cli.Flag{&cli.BoolFlag{Name: "zero", Usage: "start the counts anew, after printing them"}, tool.StoreFlag},
	Run: func(c *tool.Call) error {
		opened, err := cache.Open(c.String(tool.StoreFlag.Name))
		if err != nil {
			return err
		}
		stats, err := opened.Stats(c.Ctx)
		if err == nil && c.Bool("zero") {
			err = opened.Zero()
		}
		if err != nil {
			return err
		}
		return c.Emit(stats)
	},
}
