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

// patience bounds how long a server that has gone silent holds up a run. Without
// it, every queued request and each of its retries would wait out the silence anew.
type patience struct {
	exhausted func() // if set, hears once that the server was given up

	mu       sync.Mutex
	wary     bool  // every request gets the short time, since an earlier run gave up
	timedOut bool  // and no request has succeeded since
	givenUp  error // for all later requests
}

// try makes a request. A timeout of one that began after another's gives the server up.
func (p *patience) try(ctx context.Context, request func(context.Context) error) error {
	p.mu.Lock()
	secondChance, short, givenUp := p.timedOut, p.timedOut || p.wary, p.givenUp
	p.mu.Unlock()
	if givenUp != nil {
		return givenUp
	}
	if short {
		ctx = network.WithStall(ctx, stallAfterTimeout)
	}
	err := request(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch transfer, broke := errors.AsType[*network.Error](err); {
	case err == nil:
		p.timedOut = false
	case !broke || transfer.Reason != network.ReasonTimeout:
	case p.givenUp != nil:
		return p.givenUp
	case secondChance && p.timedOut:
		p.givenUp = fault.Timeout.Errorf("the server keeps timing out (%v)", transfer)
		if p.exhausted != nil {
			p.exhausted()
		}
		return p.givenUp
	default:
		p.timedOut = true
	}
	return err
}
