package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

const maxTries = 4

// Retry describes a try that is about to be made because the last one failed.
type Retry struct {
	Host    string
	Reason  Reason
	Attempt int // from 2
	Err     error
}

func (r Retry) String() string { return fmt.Sprintf("%s: %v; trying again", r.Host, r.Err) }

// Details are the fields with which a retry is logged.
func (r Retry) Details() map[string]any {
	return map[string]any{"retry_host": r.Host, "retry_reason": r.Reason, "attempt": r.Attempt}
}

// Totals are the retries of a pool so far.
type Totals struct {
	Retries  int
	ByHost   map[string]int
	ByReason map[Reason]int
}

type listenerKey struct{}

// OnRetry returns a context under which listen hears of each retry.
func OnRetry(ctx context.Context, listen func(Retry)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Do runs attempt under a permit for host, up to four times while its error is
// fault.Transient. No permit is held during the pauses.
func (p *Pool) Do(ctx context.Context, host string, attempt func() error) error {
	if errs := p.First(ctx, []string{host}, func(int) error { return attempt() }); errs != nil {
		return errs[0]
	}
	return nil
}

// First tries each mirror once, in order, and then gives each one that failed
// transiently three more tries. It returns nil at the first success, and
// otherwise each mirror's last error. A cancellation or a local failure ends it
// at once, leaving nil for the mirrors not tried.
func (p *Pool) First(ctx context.Context, hosts []string, attempt func(mirror int) error) []error {
	errs := make([]error, len(hosts))
	finished := func(i int) bool {
		errs[i] = p.Hold(ctx, hosts[i], func() error { return attempt(i) })
		if errs[i] == nil {
			errs = nil
			return true
		}
		return ctx.Err() != nil || fault.KindOf(errs[i]) == fault.Local
	}
	for i := range hosts {
		if finished(i) {
			return errs
		}
	}
	for i, host := range hosts {
		backoff := Backoff{First: p.FirstPause, Limit: p.FirstPause << maxTries}
		for try := 2; try <= maxTries && fault.KindOf(errs[i]) == fault.Transient; try++ {
			if err := p.pause(ctx, &backoff, host, try, errs[i]); err != nil {
				errs[i] = err
				return errs
			}
			if finished(i) {
				return errs
			}
		}
	}
	return errs
}

func (p *Pool) pause(ctx context.Context, backoff *Backoff, host string, try int, last error) error {
	retry := Retry{Host: host, Reason: ReasonOther, Attempt: try, Err: last}
	wait := backoff.Next(last)
	if e, ok := errors.AsType[*Error](last); ok {
		retry.Reason = cmp.Or(e.Reason, ReasonOther)
	}
	p.count(retry)
	observe.Count(ctx, "download_retries", 1)
	observe.Tracef(ctx, "%s: %v; try %d follows in %v", host, last, try, wait.Round(time.Millisecond))
	if listen, ok := ctx.Value(listenerKey{}).(func(Retry)); ok {
		listen(retry)
	}
	return Sleep(ctx, wait)
}

func (p *Pool) count(retry Retry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.totals.Retries == 0 {
		p.totals.ByHost, p.totals.ByReason = map[string]int{}, map[Reason]int{}
	}
	p.totals.Retries++
	p.totals.ByHost[retry.Host]++
	p.totals.ByReason[retry.Reason]++
}

// Totals returns a copy of the counts.
func (p *Pool) Totals() Totals {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Totals{p.totals.Retries, maps.Clone(p.totals.ByHost), maps.Clone(p.totals.ByReason)}
}
