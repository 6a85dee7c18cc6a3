package main

import (
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var publishVerb = &tool.Verb{
	Name:    "publish",
	Summary: "sign a candidate and make it the master",
	Description: "It shows what the candidate changes and asks first. If another publication came in between, or gc took content " +
		"that the candidate needs, it fails with error[conflict]: prepare again. Without --trusted-key, the current master must be the signing key's own.",
	Examples: []string{"bobr-repo publish --repository s3://team-cache --candidate candidate.cbor --signing-key ci.key --yes"},
	Flags: []cli.Flag{
		repositoryFlag,
		&cli.StringFlag{Name: "candidate", Usage: "the `FILE` that prepare wrote"},
		&cli.StringFlag{Name: "signing-key", Usage: "the private key `FILE`, readable only by its owner"},
		&cli.BoolFlag{Name: "yes", Usage: "do not ask; required without a terminal"},
		trustedKeyFlag, masterURLFlag, cacheFlag, caBundleFlag, soleWriterFlag,
	},
	Run: func(c *tool.Call) error {
		if err := require(c, "repository", "candidate", "signing-key"); err != nil {
			return err
		}
		key, err := publisher.LoadSigningKey(c.String("signing-key"))
		if err != nil {
			return err
		}
		file, err := c.Open(c.String("candidate"))
		if err != nil {
			return err
		}
		defer file.Close()
		candidate, err := io.ReadAll(io.LimitReader(file, repoformat.MaxMaster+1))
		if err != nil {
			return err
		}
		return withRepository(c, writing, func(r *publisher.Repository) (publisher.Publication, error) {
			return r.Publish(c.Ctx, candidate, key, func(next *repoformat.Payload, change repoformat.Change) error {
				show(c, next, change)
				return c.Confirm("Sign this and publish it to " + tool.Printable(c.String("repository"), "") + "?")
			})
		})
	},
}

func show(c *tool.Call, next *repoformat.Payload, change repoformat.Change) {
	base := next.DataBaseURL
	if base == repoformat.BesideMaster {
		base = "beside the master"
	}
	observe.Infof(c.Ctx, "readers take the data from %s", base)
	for _, slot := range change.Added {
		observe.Infof(c.Ctx, "adding slot %d", slot.Serial)
	}
	for _, slot := range change.Retired {
		observe.Infof(c.Ctx, "retiring slot %d, kept until %s", slot.Serial, time.Unix(int64(*slot.RetainUntil), 0).UTC().Format(time.RFC3339))
	}
	for _, slot := range change.Dropped {
		observe.Infof(c.Ctx, "dropping expired slot %d", slot.Serial)
	}
}
