package model

import (
	"context"
	"sync"
	"time"

	"bobr/lib/fault"
	"bobr/lib/network"
)

const (
	bytesPerToken = 4 // for the estimate that --tpm needs before a call
	// paceSlack is how far a pace may catch up after a timer fired late.
	paceSlack = 20 * time.Millisecond
)

// pace spaces out the use of something that is allowed at a rate.
type pace struct {
	perMinute int // 0 for no limit
	freeAt    time.Time
}

// charge records the use of an amount, or with a negative one corrects an estimate.
func (p *pace) charge(now time.Time, amount int64) {
	if p.perMinute == 0 {
		return
	}
	const mostMinutes = 24 * 60 // keeps an absurd count from overflowing
	minutes := min(float64(amount)/float64(p.perMinute), mostMinutes)
	p.freeAt = latest(p.freeAt, now.Add(-paceSlack)).Add(time.Duration(minutes * float64(time.Minute)))
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// gate decides when the next call may start: by the window, the rates, the budget and the server's pauses.
type gate struct {
	turn    chan struct{} // held by the first caller in line
	changed chan struct{} // wakes that caller

	mu               sync.Mutex
	window           window
	requests, tokens pace
	pausedUntil      time.Time
	pause            network.Backoff
	inFlight         int
	closed           error

	replies      int64
	outputTokens int64
	spent        float64
	maxCost      float64 // 0 for no limit
	ledger       Ledger  // may be nil
}

// ticket is the permission for one try.
type ticket struct {
	others int   // calls in flight when it started
	tokens int64 // the estimate that was charged
}

func newGate(limits Limits) *gate {
	return &gate{
		turn: make(chan struct{}, 1), changed: make(chan struct{}, 1),
		window:   newWindow(limits.Jobs),
		requests: pace{perMinute: limits.RPM}, tokens: pace{perMinute: limits.TPM},
		pause:   newBackoff(),
		maxCost: limits.MaxCost,
		ledger:  limits.Ledger,
	}
}

// enter waits, first come first served, until a request of that size may be sent. The caller must leave.
func (g *gate) enter(ctx context.Context, requestBytes int) (*ticket, error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for ctx.Err() == nil {
		t, lookAgain, err := g.admit(time.Now(), requestBytes)
		if t != nil || err != nil {
			return t, err
		}
		var due <-chan time.Time
		if !lookAgain.IsZero() {
			due = time.After(time.Until(lookAgain))
		}
		select {
		case <-g.changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// admit returns a ticket, or else when to look again: zero if only the end of a call can help.
func (g *gate) admit(now time.Time, requestBytes int) (*ticket, time.Time, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.window.tick(now)
	notBefore := latest(g.pausedUntil, latest(g.requests.freeAt, g.tokens.freeAt))
	spent := g.spent
	if g.ledger != nil {
		spent = g.ledger.Total()
	}
	switch {
	case g.closed != nil:
		return nil, time.Time{}, g.closed
	case g.maxCost > 0 && spent >= g.maxCost:
		return nil, time.Time{}, fault.Failed.Errorf("$%.6g is spent, and --max-cost is $%.6g", spent, g.maxCost).
			WithHint("the answers so far are printed; running the same line again may spend as much again")
	case g.inFlight >= g.window.size && g.window.opening():
		return nil, g.window.doubleAt, nil
	case g.inFlight >= g.window.size, g.budgetIsTaken(spent):
		return nil, time.Time{}, nil
	case now.Before(notBefore):
		return nil, notBefore, nil
	}
	t := &ticket{others: g.inFlight, tokens: int64(requestBytes/bytesPerToken) + g.outputTokens/max(g.replies, 1)}
	g.inFlight++
	g.requests.charge(now, 1)
	g.tokens.charge(now, t.tokens)
	return t, time.Time{}, nil
}

// budgetIsTaken reports whether the calls in flight, at the mean cost so far, may spend what is left.
func (g *gate) budgetIsTaken(spent float64) bool {
	if g.maxCost == 0 {
		return false
	}
	if g.replies == 0 {
		return g.inFlight > 0 // one call shows what a call costs
	}
	return spent+float64(g.inFlight)*g.spent/float64(g.replies) >= g.maxCost
}

// leave ends a try that brought either a usage or a failure.
func (g *gate) leave(t *ticket, usage *Usage, f *failure) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	g.inFlight--
	switch {
	case f == nil:
		g.account(now, t, usage)
	case f.action == stopAll:
		g.closed = f.err
	case f.action == slowDown:
		g.window.throttled(now, max(t.others, g.inFlight))
		if g.inFlight == 0 { // the server accepts nothing, so every call waits
			g.pausedUntil = latest(g.pausedUntil, now.Add(f.pause(&g.pause)))
		}
	}
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

func (g *gate) account(now time.Time, t *ticket, usage *Usage) {
	g.window.replied(now)
	g.pause.Reset()
	g.replies++
	g.outputTokens += valueOf(usage.OutputTokens)
	g.spent += valueOf(usage.Cost)
	if g.ledger != nil {
		if err := g.ledger.Add(valueOf(usage.Cost)); err != nil {
			g.closed = fault.Local.Errorf("--max-cost cannot be kept: %w", err)
		}
	}
	if usage.InputTokens != nil {
		g.tokens.charge(now, *usage.InputTokens+valueOf(usage.OutputTokens)-t.tokens)
	}
	if g.maxCost > 0 && usage.Cost == nil {
		g.closed = fault.Unsupported.Errorf("the server does not count tokens, so --max-cost cannot be kept").WithHint("leave --max-cost out")
	}
}
