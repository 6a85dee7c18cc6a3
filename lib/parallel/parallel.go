// Package parallel spreads loops over the processors. Unlike an errgroup with a
// limit, its loops may nest, so a recursive function can use it at every level.
package parallel

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"bobr/lib/fdlimit"
)

// extraHelpers keeps the processors busy while some workers wait for the disk.
const extraHelpers = 5

// descriptorsEach is what a helper may hold while it copies a file: both files and both directories.
const descriptorsEach = 4

// helpers counts those at work in the whole process, so that groups inside groups do not multiply them.
var helpers atomic.Int32

// Group is a set of nested loops, which all stop at the first error.
type Group struct {
	ctx        context.Context
	maxHelpers int32
	failed     atomic.Pointer[error]
}

// New returns a group that also stops when ctx is cancelled.
func New(ctx context.Context) *Group {
	return &Group{ctx: ctx, maxHelpers: int32(fdlimit.Tasks(runtime.GOMAXPROCS(0)+extraHelpers, descriptorsEach))}
}

// Each runs one loop in a group of its own.
func Each(ctx context.Context, n int, do func(i int) error) error { return New(ctx).Each(n, do) }

// Each calls do for every index below n, and returns when all calls have. The
// caller works too, and is joined by helpers whenever there are some to spare.
func (g *Group) Each(n int, do func(i int) error) error {
	l := &loop{group: g, n: int64(n), do: do}
	l.work()
	if l.helped.Load() {
		helpers.Add(-1) // a waiting caller lends its place
		l.helpers.Wait()
		helpers.Add(1)
	}
	return g.err()
}

func (g *Group) err() error {
	if err := g.failed.Load(); err != nil {
		return *err
	}
	return g.ctx.Err()
}

func (g *Group) fail(err error) { g.failed.CompareAndSwap(nil, &err) }

func (g *Group) claimHelper() bool {
	n := helpers.Load()
	return n < g.maxHelpers && helpers.CompareAndSwap(n, n+1)
}

type loop struct {
	group   *Group
	n       int64
	do      func(int) error
	next    atomic.Int64
	helped  atomic.Bool
	helpers sync.WaitGroup
}

func (l *loop) work() {
	for l.group.err() == nil {
		i := l.next.Add(1) - 1
		if i >= l.n {
			return
		}
		if i+1 < l.n && l.group.claimHelper() {
			l.helped.Store(true)
			l.helpers.Go(l.help)
		}
		if err := l.do(int(i)); err != nil {
			l.group.fail(err)
		}
	}
}

func (l *loop) help() {
	l.work()
	helpers.Add(-1)
}

// InOrder converts items concurrently, a batch at a time, and hands the results to use in order.
func InOrder[T, R any](ctx context.Context, items []T, convert func(T) (R, error), use func(R) error) error {
	for batch := range slices.Chunk(items, 1024) {
		results := make([]R, len(batch))
		err := Each(ctx, len(batch), func(i int) (err error) {
			results[i], err = convert(batch[i])
			return err
		})
		for i := 0; err == nil && i < len(results); i++ {
			err = use(results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
