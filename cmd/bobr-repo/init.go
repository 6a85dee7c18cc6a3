package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/tool"
)

var initVerb = &tool.Verb{
	Name:        "init",
	Summary:     "create the bucket or directory, if it is absent",
	Description: "It writes no master and no key, and can be run again. A bucket stays private unless --public is given.",
	Examples:    []string{"bobr-repo init --repository s3://team-cache", "bobr-repo init --repository /srv/cache"},
	Flags: []cli.Flag{
		repositoryFlag, caBundleFlag,
		&cli.BoolFlag{Name: "public", Usage: "replace the bucket's policy with one that lets anyone read the repository"},
	},
	Run: func(c *tool.Call) error {
		if err := require(c, "repository"); err != nil {
			return err
		}
		return withRepository(c, creating, func(r *publisher.Repository) (publisher.Initialization, error) {
			return r.Init(c.Ctx, c.Bool("public"))
		})
	},
}
