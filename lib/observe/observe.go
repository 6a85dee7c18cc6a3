// Package observe lets libraries warn, trace, count and show progress without
// printing: the command puts an Observer in the context. Without one, every
// call does nothing. All of it is safe for concurrent use.
package observe

import (
	"context"
	"fmt"
	"sync/atomic"
)

// Level orders messages from the most to the least talkative.
type Level int

// The levels.
const (
	Trace Level = iota // shown with --verbose
	Info               // dropped by --quiet
	Warn               // always shown
)

// Observer receives what the libraries report.
type Observer interface {
	Enabled(Level) bool
	Message(level Level, text string)
	Count(name string, n int64)
	Watch(*Task)
}

type key struct{}

// With returns a context whose reports go to o.
func With(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, key{}, o)
}

func from(ctx context.Context) Observer {
	o, _ := ctx.Value(key{}).(Observer)
	return o
}

// Enabled reports whether messages of that level are shown.
func Enabled(ctx context.Context, level Level) bool {
	o := from(ctx)
	return o != nil && o.Enabled(level)
}

func messagef(ctx context.Context, level Level, format string, args ...any) {
	if Enabled(ctx, level) {
		from(ctx).Message(level, fmt.Sprintf(format, args...))
	}
}

// Tracef reports one request or statement. It must hold no secret and no case payload.
func Tracef(ctx context.Context, format string, args ...any) { messagef(ctx, Trace, format, args...) }

// Infof reports a step of a build, or a change that the user did not spell out.
func Infof(ctx context.Context, format string, args ...any) { messagef(ctx, Info, format, args...) }

// Warnf reports a problem that does not stop the job.
func Warnf(ctx context.Context, format string, args ...any) { messagef(ctx, Warn, format, args...) }

// Count adds n to a total that --stats prints. Names are snake_case and end in their unit, if any.
func Count(ctx context.Context, name string, n int64) {
	if o := from(ctx); o != nil {
		o.Count(name, n)
	}
}

// Task is a piece of long work. Updating it costs an atomic add; the display polls it.
type Task struct {
	Label                  string
	Items, Bytes           atomic.Int64
	TotalItems, TotalBytes atomic.Int64 // 0 while unknown
	Finished               atomic.Bool

	Before atomic.Int64           // the items that were done before it began, which say nothing of its rate
	Detail atomic.Pointer[string] // shown after the count
	Shown  bool                   // set by an observer that displays it
}

// Start announces long work with its totals, 0 where unknown. The caller must call Done.
func Start(ctx context.Context, label string, items, bytes int64) *Task {
	t := &Task{Label: label}
	t.TotalItems.Store(items)
	t.TotalBytes.Store(bytes)
	if o := from(ctx); o != nil {
		o.Watch(t)
	}
	return t
}

// Add records finished items and bytes.
func (t *Task) Add(items, bytes int64) {
	t.Items.Add(items)
	t.Bytes.Add(bytes)
}

// Write counts p, so that a Task can sit in an io.TeeReader or io.MultiWriter.
func (t *Task) Write(p []byte) (int, error) {
	t.Bytes.Add(int64(len(p)))
	return len(p), nil
}

// Done takes the task off the display.
func (t *Task) Done() { t.Finished.Store(true) }
