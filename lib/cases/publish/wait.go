package publish

import (
	"context"
	"errors"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/network"
	"bobr/lib/observe"
)

// Wait runs job, and if wait is set runs it again for as long as another process holds its lease.
func Wait(ctx context.Context, wait bool, job func() error) error {
	told := false
	poll := network.Backoff{First: 50 * time.Millisecond, Limit: 2 * time.Second}
	err := poll.Retry(ctx, job, func(err error) bool {
		_, held := errors.AsType[*catalog.Held](err)
		if held && wait && !told {
			observe.Infof(ctx, "waiting: %v", err)
			told = true
		}
		return held && wait
	})
	if _, held := errors.AsType[*catalog.Held](err); held && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
