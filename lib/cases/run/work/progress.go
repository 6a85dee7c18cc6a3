package work

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/observe"
)

const (
	refreshTime = 200 * time.Millisecond
	pollTime    = 3 * time.Second // for the results of other workers
)

// progress shows the results of all workers together. It is nil where nobody would see it.
type progress struct {
	task *observe.Task

	mu     sync.Mutex
	chunks []figures
}

type figures struct {
	done int64 // cases
	profile.Totals
}

func (w *worker) showProgress(ctx context.Context) (stop func()) {
	task := observe.Start(ctx, "working", int64(w.plan.Run.CaseCount), 0)
	if !task.Shown {
		return task.Done
	}
	p := &progress{task: task, chunks: make([]figures, w.plan.Run.ChunkCount)}
	w.progress = p
	poll := func(ctx context.Context) error { return w.catalog.Tallies(ctx, w.plan.Run.ID, p.set) }
	_ = poll(ctx) // progress is best effort
	p.show()
	task.Before.Store(task.Items.Load())
	// A poll reads a row for each chunk, so a long run is polled less often.
	stopPolling := plan.KeepAlive(ctx, pollTime*time.Duration(1+len(p.chunks)/10_000), poll)
	stopRefreshing := plan.KeepAlive(ctx, refreshTime, func(context.Context) error {
		for _, j := range w.leased() {
			if sheet := j.sheet(); sheet != nil && sheet.Changed() {
				p.set(j.Index, sheet.Tally())
			}
		}
		p.show()
		return nil
	})
	return func() {
		stopPolling()
		stopRefreshing()
		task.Done()
	}
}

// set takes a chunk's tally, unless it has a later one.
func (p *progress) set(chunk int, tally *profile.Tally) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now, before := figures{tally.Cases.Planned - tally.Cases.Missing, tally.Totals}, &p.chunks[chunk]
	if now.done >= before.done && now.Tokens >= before.Tokens {
		*before = now
	}
}

func (p *progress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var sum figures
	for _, chunk := range p.chunks {
		sum.done += chunk.done
		sum.Add(chunk.Totals)
	}
	p.task.Items.Store(sum.done)
	p.task.Detail.Store(new(sum.String()))
}

func (f figures) String() string {
	var parts []string
	if f.Scored > 0 {
		parts = append(parts, fmt.Sprintf("score %.3f", f.Sum.Mean(f.Scored)))
	}
	switch {
	case f.Tokens >= 1e6:
		parts = append(parts, fmt.Sprintf("%.2fM tokens", float64(f.Tokens)/1e6))
	case f.Tokens >= 1e4:
		parts = append(parts, fmt.Sprintf("%.1fk tokens", float64(f.Tokens)/1e3))
	case f.Tokens > 0:
		parts = append(parts, fmt.Sprintf("%d tokens", f.Tokens))
	}
	if f.Cost >= 1 {
		parts = append(parts, fmt.Sprintf("$%.2f", f.Cost))
	} else if f.Cost > 0 {
		parts = append(parts, fmt.Sprintf("$%.4f", f.Cost))
	}
	return strings.Join(parts, "  ")
}
