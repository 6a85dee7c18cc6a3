package reader

import (
	"context"
	"errors"
	"sync"
	"time"

	"bobr/lib/fault"
	"bobr/lib/network"
)

// stallAfterTimeout replaces stallTimeout from a timeout until a request succeeds.
const stallAfterTimeout = 15 * time.Second

// breaker is a circuit breaker: it bounds how long a server that has gone silent holds up a run. Without
// it, every queued request and each of its retries would wait out the silence anew.
type breaker struct {
	onGiveUp func() // if set, is called once, when the server is given up

	mu         sync.Mutex
	shortStall bool  // every request gets the short time, since an earlier run gave up
	timedOut   bool  // and no request has succeeded since
	givenUp    error // for all later requests
}

// try makes a request. A timeout of one that began after another's gives the server up.
func (b *breaker) try(ctx context.Context, request func(context.Context) error) error {
	b.mu.Lock()
	secondChance, short, givenUp := b.timedOut, b.timedOut || b.shortStall, b.givenUp
	b.mu.Unlock()
	if givenUp != nil {
		return givenUp
	}
	if short {
		ctx = network.WithStall(ctx, stallAfterTimeout)
	}
	err := request(ctx)

	b.mu.Lock()
	defer b.mu.Unlock()
	switch transfer, broke := errors.AsType[*network.Error](err); {
	case err == nil:
		b.timedOut = false
	case !broke || transfer.Reason != network.ReasonTimeout:
	case b.givenUp != nil:
		return b.givenUp
	case secondChance && b.timedOut:
		b.givenUp = fault.Timeout.Errorf("the server keeps timing out (%v)", transfer)
		if b.onGiveUp != nil {
			b.onGiveUp()
		}
		return b.givenUp
	default:
		b.timedOut = true
	}
	return err
}
