// Package limit bounds how many transfers and disk-heavy operations run at once.
package limit

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	"bobr/lib/network"
)

// Settings are the bounds; a zero selects the default.
type Settings struct {
	PerHostDefault, MaxConnections, MaxLocalJobs int
	PerHost                                      map[string]int // by host name, without a port
}

// Pools hands out permits in order of arrival. Waiting for one is cancellable.
type Pools struct {
	Network *network.Pool
	local   *semaphore.Weighted
}

// New returns pools with these bounds.
func New(s Settings) *Pools {
	return &Pools{
		Network: network.NewPool(network.Limits{PerHostDefault: s.PerHostDefault, PerHost: s.PerHost, MaxConnections: s.MaxConnections}),
		local:   semaphore.NewWeighted(int64(cmp.Or(s.MaxLocalJobs, 4))),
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
