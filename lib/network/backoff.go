package network

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// maxRetryAfter caps the pause that a server can ask for.
const maxRetryAfter = 30 * time.Second

// Backoff is a series of pauses that doubles from First up to Limit. Each is lengthened by
// up to half at random, so that clients drift apart. It is not safe for concurrent use.
type Backoff struct {
	First, Limit time.Duration

	last time.Duration // before jitter
}

// Next returns the next pause. It is at least the Retry-After, up to 30 seconds, of an
// *Error in cause, which may be nil.
func (b *Backoff) Next(cause error) time.Duration {
	b.last = min(max(b.First, 2*b.last), b.Limit)
	pause := b.last
	if e, ok := errors.AsType[*Error](cause); ok {
		pause = max(pause, min(e.RetryAfter, maxRetryAfter))
	}
	return pause + rand.N(pause/2+1)
}

// Wait sleeps for Next(cause), or returns the context's error as soon as it ends.
func (b *Backoff) Wait(ctx context.Context, cause error) error { return Sleep(ctx, b.Next(cause)) }

// Reset makes the next pause the first again.
func (b *Backoff) Reset() { b.last = 0 }

// Retry runs attempt until it succeeds, again declines its error, or the context ends.
// It returns the last attempt's error.
func (b Backoff) Retry(ctx context.Context, attempt func() error, again func(error) bool) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil || !again(err) || b.Wait(ctx, err) != nil {
			return err
		}
	}
}

// Sleep waits for d, or returns the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
