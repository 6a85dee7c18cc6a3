package work

import (
	"context"
	"math/rand/v2"
	"time"

	"bobr/lib/network"
)

// backoff is a pause that doubles up to a limit. Each is jittered, so that workers drift apart.
type backoff struct{ pause, limit time.Duration }

// newPoll paces a worker that waits for others to finish or fail.
func newPoll() *backoff { return &backoff{10 * time.Millisecond, time.Second} }

func (b *backoff) next() time.Duration {
	pause := b.pause/2 + rand.N(b.pause/2+1)
	b.pause = min(2*b.pause, b.limit)
	return pause
}

func (b *backoff) sleep(ctx context.Context) error { return network.Sleep(ctx, b.next()) }
