package work

import (
	"context"
	"time"

	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/observe"
)

func (w *worker) newBackoff() *network.Backoff {
	return &network.Backoff{First: w.Backoff, Limit: 40 * w.Backoff}
}

// newPoll paces a worker that waits for others to finish or fail.
func newPoll() *network.Backoff {
	return &network.Backoff{First: 5 * time.Millisecond, Limit: 600 * time.Millisecond}
}

// retry repeats a step for as long as storage or the catalog is out of service.
func (w *worker) retry(ctx context.Context, step func() error) error {
	return w.newBackoff().Retry(ctx, step, func(err error) bool {
		outage := fault.KindOf(err).Temporary()
		if outage {
			w.noteOutage(ctx, err)
		}
		return outage
	})
}

// noteOutage warns once of each outage, however many steps meet it.
func (w *worker) noteOutage(ctx context.Context, err error) {
	if ctx.Err() == nil && w.sinceOutage() > time.Minute {
		observe.Warnf(ctx, "%v; trying again until it works", err)
	}
	w.lastOutage.Store(time.Now().UnixNano())
}

func (w *worker) sinceOutage() time.Duration { return time.Since(time.Unix(0, w.lastOutage.Load())) }
