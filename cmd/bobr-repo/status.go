package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var statusVerb = &tool.Verb{
	Name:    "status",
	Summary: "verify the master and describe its slots",
	Description: "With only --master-url it reads as any reader would. With --repository it reads the bucket or directory itself, " +
		"and its state is ready, empty (no master) or missing (no bucket).",
	Examples: []string{
		"bobr-repo status --master-url https://cache.example.org/master --trusted-key ci.key.pub",
		"bobr-repo status --repository s3://team-cache --trusted-key ci.key.pub --scan-storage",
	},
	Flags: []cli.Flag{
		masterURLFlag, repositoryFlag, trustedKeyFlag, cacheFlag, caBundleFlag,
		&cli.BoolFlag{Name: "scan-storage", Usage: "list the repository, add sizes, and fail if a live key is absent"},
		&cli.BoolFlag{Name: "compact", Usage: "print only state, current_slots and active_slot"},
	},
	Run: func(c *tool.Call) error {
		switch {
		case c.String("repository") == "" && c.Bool("scan-storage"):
			return fault.Usage.Errorf("--scan-storage needs --repository")
		case c.String("repository") == "" && c.String("master-url") == "":
			return fault.Usage.Errorf("--master-url or --repository is required")
		}
		if err := require(c, "trusted-key"); err != nil {
			return err
		}
		return withRepository(c, reading, func(r *publisher.Repository) (any, error) {
			status, err := r.Status(c.Ctx, c.Bool("scan-storage"))
			if c.Bool("compact") {
				return status.Brief, err
			}
			return status, err
		})
	},
}
