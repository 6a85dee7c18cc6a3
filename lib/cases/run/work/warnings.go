package work

import (
	"context"
	"fmt"
	"sync"

	"bobr/lib/cases/run/result"
	"bobr/lib/observe"
)

// warnings keeps a fault that recurs in every result from filling the screen.
type warnings struct {
	mu    sync.Mutex
	shown map[string]int
}

// atMost warns unless it has already done so that often on the subject.
func (w *warnings) atMost(ctx context.Context, times int, subject, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shown == nil {
		w.shown = map[string]int{}
	}
	if w.shown[subject] < times {
		w.shown[subject]++
		observe.Warnf(ctx, format, args...)
	}
}

func (w *warnings) once(ctx context.Context, subject, format string, args ...any) {
	w.atMost(ctx, 1, subject, format, args...)
}

func (w *warnings) dropped(ctx context.Context, what string) {
	if what != "" {
		w.once(ctx, "dropped", "results are stored without %s", what)
	}
}

func (w *warnings) unscorable(ctx context.Context, reply *result.Reply, e result.Entered) {
	if e.Unscorable != nil {
		w.once(ctx, "unscorable", "case %s is an error, as is any other whose value cannot be scored: %v", reply.CaseID, e.Unscorable)
	}
}

// refusals names the first bad line, and counts the rest.
type refusals struct {
	first error
	count int
}

func (r *refusals) add(line int, err error) {
	r.count++
	if r.count == 1 {
		r.first = fmt.Errorf("line %d: %w", line, err)
	}
}

func (r *refusals) Error() string {
	if r.count == 1 {
		return r.first.Error()
	}
	return fmt.Sprintf("%v (and %d more lines)", r.first, r.count-1)
}
