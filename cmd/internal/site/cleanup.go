package site

import (
	"errors"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

// CleanupFlags are those of a cleanup verb; all describes its --all.
func CleanupFlags(all string) []cli.Flag {
	return Flags(
		&cli.BoolFlag{Name: "all", Usage: all},
		&cli.IntFlag{Name: "limit", Usage: "delete at most `N` objects of each, 1 to 256", DefaultText: "all"},
		&cli.BoolFlag{Name: "wait", Usage: "wait for a quarantine or another process's lease, instead of exiting 75"},
	)
}

// CleanupLimit checks CleanupFlags, and returns how many objects of each upload or run to delete: 0 for all.
func CleanupLimit(call *tool.Call) (int, error) {
	limit := call.Int("limit")
	if call.IsSet("limit") && (limit < 1 || limit > publish.MaxCleanupLimit) {
		return 0, fault.Usage.Errorf("--limit must be from 1 to %d", publish.MaxCleanupLimit)
	}
	if call.Bool("all") && len(call.Args) > 0 {
		return 0, fault.Usage.Errorf("--all takes no ids")
	}
	return limit, nil
}

// CleanEach goes on past a failure, and returns the last. It leaves what another process is cleaning to that process.
func CleanEach(call *tool.Call, due []uuid.UUID, clean func(uuid.UUID) error) (failure error) {
	for _, id := range due {
		err := clean(id)
		if call.Ctx.Err() != nil {
			return err
		}
		if _, held := errors.AsType[*catalog.Held](err); err == nil || held {
			continue
		}
		if failure != nil {
			observe.Warnf(call.Ctx, "%v", failure)
		}
		failure = err
	}
	return failure
}
