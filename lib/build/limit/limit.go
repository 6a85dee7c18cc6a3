// Package limit bounds how many transfers and disk-heavy operations run at once.
package limit

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// Settings are the bounds; a zero selects the default.
type Settings struct {
	PerHostDefault int
	PerHost        map[string]int // by host name, without a port
	MaxConnections int
	MaxLocalJobs   int
}

// Pools hands out permits in order of arrival. Waiting for one is cancellable.
type Pools struct {
	settings           Settings
	connections, local *semaphore.Weighted
	mu                 sync.Mutex
	hosts              map[string]*semaphore.Weighted
}

// New returns pools with these bounds.
func New(s Settings) *Pools {
	return &Pools{
		settings:    s,
		connections: semaphore.NewWeighted(int64(cmp.Or(s.MaxConnections, defaultConnections()))),
		local:       semaphore.NewWeighted(int64(cmp.Or(s.MaxLocalJobs, 4))),
		hosts:       map[string]*semaphore.Weighted{},
	}
}

func defaultConnections() int {
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil {
		return 1
	}
	return int(min(max(files.Cur/4, 1), 64))
}

// Network runs one attempt at a transfer from host, a name without a port.
// Back off outside it, and start timeouts inside it.
func (p *Pools) Network(ctx context.Context, host string, transfer func() error) error {
	return holding(ctx, p.host(host), func() error { return holding(ctx, p.connections, transfer) })
}

// Local runs one disk-heavy operation, which must not ask for another permit.
func (p *Pools) Local(ctx context.Context, work func() error) error {
	return holding(ctx, p.local, work)
}

func (p *Pools) host(name string) *semaphore.Weighted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[name] == nil {
		p.hosts[name] = semaphore.NewWeighted(int64(cmp.Or(p.settings.PerHost[name], p.settings.PerHostDefault, 6)))
	}
	return p.hosts[name]
}

func holding(ctx context.Context, pool *semaphore.Weighted, work func() error) error {
	if err := pool.Acquire(ctx, 1); err != nil {
		return err
	}
	defer pool.Release(1)
	return work()
}
