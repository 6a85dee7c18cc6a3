package plan

import (
	"context"
	"sync"
	"time"

	"bobr/lib/network"
)

// renewal is the time between renewals of a creation's lease.
const renewal = 30 * time.Second

// KeepAlive renews a lease at every interval until stop is called. A failure shows at the holder's next change.
func KeepAlive(ctx context.Context, interval time.Duration, renew func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for network.Sleep(ctx, interval) == nil {
			_ = renew(ctx)
		}
	})
	return func() {
		cancel()
		renewer.Wait()
	}
}
