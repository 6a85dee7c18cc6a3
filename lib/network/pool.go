package network

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/fdlimit"
	"bobr/lib/parallel"
)

// Pool hands out permits for transfers and counts their retries. One serves a whole run.
type Pool struct {
	// FirstPause precedes a second try, and doubles from there. Change it only before use.
	FirstPause time.Duration

	limits parallel.Limits
	all    *semaphore.Weighted

	mu     sync.Mutex
	hosts  map[string]*semaphore.Weighted
	totals Totals
}

// NewPool returns a pool with those limits.
func NewPool(limits parallel.Limits) *Pool {
	limits.PerHostDefault = cmp.Or(limits.PerHostDefault, 6)
	if limits.MaxConnections == 0 {
		limits.MaxConnections = fdlimit.Connections()
	}
	return &Pool{
		FirstPause: time.Second,
		limits:     limits,
		all:        semaphore.NewWeighted(int64(limits.MaxConnections)),
		hosts:      map[string]*semaphore.Weighted{},
	}
}

// Width is the number of transfers from host that may run at once.
func (p *Pool) Width(host string) int {
	width := p.limits.PerHostDefault
	for name, limit := range p.limits.PerHost {
		if strings.EqualFold(name, host) {
			width = limit
		}
	}
	return min(width, p.limits.MaxConnections)
}

// Hold runs transfer under a permit for host, a name without port. The host's
// permit comes first, so that a queue for one host does not starve the others.
func (p *Pool) Hold(ctx context.Context, host string, transfer func() error) error {
	for _, permits := range []*semaphore.Weighted{p.permitsOf(host), p.all} {
		if err := permits.Acquire(ctx, 1); err != nil {
			return err
		}
		defer permits.Release(1)
	}
	return transfer()
}

func (p *Pool) permitsOf(host string) *semaphore.Weighted {
	host = strings.ToLower(host)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[host] == nil {
		p.hosts[host] = semaphore.NewWeighted(int64(p.Width(host)))
	}
	return p.hosts[host]
}
