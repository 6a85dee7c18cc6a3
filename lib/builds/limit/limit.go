// Package limit bounds how many transfers and disk-heavy operations run at once.
package limit

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	"bobr/lib/network"
	"bobr/lib/parallel"
)

// Pools hands out permits in order of arrival. Waiting for one is cancellable.
type Pools struct {
	Network *network.Pool
	local   *semaphore.Weighted
}

// New returns pools with these bounds.
func New(limits parallel.Limits) *Pools {
	return &Pools{
		Network: network.NewPool(limits),
		local:   semaphore.NewWeighted(int64(cmp.Or(limits.MaxLocalJobs, 4))),
	}
}

// Local runs one disk-heavy operation, which must not ask for another permit.
func (p *Pools) Local(ctx context.Context, work func() error) error {
	if err := p.local.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.local.Release(1)
	return work()
}
