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
	for pause, told := 50*time.Millisecond, false; ; pause = min(2*pause, 2*time.Second) {
		err := job()
		if _, held := errors.AsType[*catalog.Held](err); !held || !wait {
			return err
		}
		if !told {
			observe.Infof(ctx, "waiting: %v", err)
			told = true
		}
		if err := network.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
