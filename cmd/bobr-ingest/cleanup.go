package main

import (
	"errors"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/site"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var cleanupVerb = &tool.Verb{
	Name:    "cleanup",
	Args:    "[ID...]",
	Summary: "delete the objects of an aborted or expired upload",
	Description: `Only keys that the catalog recorded for that upload are deleted, and only after its quarantine: ` +
		`two minutes from the end of its last lease. Before that the exit code is 75.

In a versioned bucket a delete only hides the bytes; expire old versions with a lifecycle rule.`,
	Examples: []string{"bobr-ingest cleanup --all", "bobr-ingest abort \"$id\" | bobr-ingest cleanup --wait"},
	Flags: site.Flags(
		&cli.BoolFlag{Name: "all", Usage: "expire what is past its expiry, and clean every upload that is due"},
		&cli.IntFlag{Name: "limit", Usage: "delete at most `N` objects of an upload, 1 to 256", DefaultText: "all"},
		waitFlag,
	),
	Chains: true,
	Run:    runCleanup,
}

func runCleanup(call *tool.Call) error {
	limit := call.Int("limit")
	if call.IsSet("limit") && (limit < 1 || limit > publish.MaxCleanupLimit) {
		return fault.Usage.Errorf("--limit must be from 1 to %d", publish.MaxCleanupLimit)
	}
	if call.Bool("all") && len(call.Args) > 0 {
		return fault.Usage.Errorf("--all takes no ids")
	}
	s, err := site.Open(call, site.Writer)
	if err != nil {
		return err
	}
	defer s.Close()
	clean := func(id uuid.UUID) error {
		return publish.Wait(call.Ctx, call.Bool("wait"), func() error {
			cleaned, err := ingest.Cleanup(call.Ctx, s.Catalog, s.Storage, id, limit)
			if err != nil {
				return err
			}
			return call.Emit(cleaned)
		})
	}
	if call.Bool("all") {
		return cleanAll(call, s.Catalog, clean)
	}
	return eachUpload(call, s.Catalog, func(upload catalog.Upload) error { return clean(upload.ID) })
}

// cleanAll leaves an upload that another process is cleaning to that process.
func cleanAll(call *tool.Call, c *catalog.Catalog, clean func(uuid.UUID) error) error {
	if err := ingest.Expire(call.Ctx, c, func(catalog.Upload) error { return nil }); err != nil {
		return err
	}
	due, err := c.DueUploads(call.Ctx)
	if err != nil {
		return err
	}
	var failed failures
	for _, id := range due {
		err := clean(id)
		if call.Ctx.Err() != nil {
			return err
		}
		if _, held := errors.AsType[*catalog.Held](err); err != nil && !held {
			failed.note(call, err)
		}
	}
	return failed.latest
}
