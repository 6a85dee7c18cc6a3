package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/tool"
)

var gcVerb = &tool.Verb{
	Name:    "gc",
	Summary: "delete the keys that no slot of the master needs",
	Description: "It never writes the master, and deletes nothing if that is absent or changes, or if a live key is missing. " +
		"While publish or another gc holds the repository's lock it exits 75.",
	Examples: []string{"bobr-repo gc --repository s3://team-cache --trusted-key ci.key.pub --dry-run"},
	Flags: []cli.Flag{
		repositoryFlag, trustedKeyFlag,
		&cli.BoolFlag{Name: "dry-run", Usage: "change nothing, and report what would go"},
		&cli.StringFlag{Name: "min-age", Value: "24h", Usage: "spare keys younger than `AGE`, which a candidate may still need"},
		masterURLFlag, cacheFlag, caBundleFlag, soleWriterFlag,
	},
	Run: func(c *tool.Call) error {
		minAge, err := duration(c, "min-age")
		if err = cmp.Or(require(c, "repository", "trusted-key"), err); err != nil {
			return err
		}
		return withRepository(c, writing, func(r *publisher.Repository) (publisher.Collection, error) {
			return r.Collect(c.Ctx, minAge, c.Bool("dry-run"))
		})
	},
}
