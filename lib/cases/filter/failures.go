package filter

import (
	"context"
	"sync"

	"bobr/lib/observe"
)

// Failures counts the cases that became errors, which a filter's exit code does not show. The zero value is ready.
type Failures struct {
	mu    sync.Mutex
	count int
	line  int // of the first
	first error
}

// Add counts the failure of a line.
func (f *Failures) Add(line *Line, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count == 0 {
		f.line, f.first = line.Number, err
	}
	f.count++
}

// Report warns once of all the failures, if there were any.
func (f *Failures) Report(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	observe.Count(ctx, "errors", int64(f.count))
	if f.count == 1 {
		observe.Warnf(ctx, "the case on line %d is an error: %v", f.line, f.first)
	} else if f.count > 1 {
		observe.Warnf(ctx, "%d cases are errors, such as the one on line %d: %v", f.count, f.line, f.first)
	}
}
