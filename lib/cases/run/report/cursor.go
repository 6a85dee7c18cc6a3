package report

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
)

// How far a cursor reads ahead. A chunk that is larger than aheadBytes goes alone.
const (
	aheadChunks = 32
	aheadBytes  = 16 << 20
)

// cursor walks a run's recorded results in order, while later chunks are fetched and decoded.
type cursor struct {
	chunks  chan *decoded
	current *decoded
	room    *semaphore.Weighted
	stop    context.CancelFunc
	err     error // of reading the catalog; set before chunks is closed
}

// decoded is one chunk. Its cases and err are set once done is closed.
type decoded struct {
	cases []result.Case
	err   error
	bytes int64
	done  chan struct{}
}

// planOf returns a function that opens a run's plan at its first call.
func planOf(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run) func() (*plan.Plan, error) {
	return sync.OnceValues(func() (*plan.Plan, error) { return plan.Open(ctx, c, storage, run) })
}

// newCursor returns a cursor, which must be closed. It may skip chunks that hold nothing that q selects.
func newCursor(ctx context.Context, from *catalog.Catalog, run catalog.Run, q *Query, open func() (*plan.Plan, error)) *cursor {
	ctx, stop := context.WithCancel(ctx)
	c := &cursor{chunks: make(chan *decoded, aheadChunks), current: new(decoded), room: semaphore.NewWeighted(aheadBytes), stop: stop}
	decode := func(record *result.Record) ([]result.Case, error) {
		if len(record.Outputs) == 0 {
			return record.Decode()
		}
		p, err := open()
		if err != nil {
			return nil, err
		}
		return p.Results(ctx, record)
	}
	go func() {
		defer close(c.chunks)
		c.err = from.Records(ctx, run.ID, func(recorded catalog.Recorded) error {
			if q.skips(run, &recorded) {
				return nil
			}
			if !q.Outputs {
				recorded.Outputs = nil
			}
			return c.start(ctx, &recorded.Record, decode)
		})
	}()
	return c
}

// skips reports whether a chunk need not be decoded. Its cases then look unanswered.
func (q *Query) skips(run catalog.Run, chunk *catalog.Recorded) bool {
	start, end := chunk.Index*run.ChunkSize, (chunk.Index+1)*run.ChunkSize
	if q.firstFrom(start, end) == end {
		return true
	}
	return len(q.Statuses) > 0 && !q.wantsUnanswered() && chunk.Tally != nil && !slices.ContainsFunc(q.Statuses, chunk.Tally.Cases.Has)
}

func (c *cursor) start(ctx context.Context, record *result.Record, decode func(*result.Record) ([]result.Case, error)) error {
	size := int64(len(record.Cases))
	for _, object := range record.Outputs {
		size += object.Size
	}
	chunk := &decoded{bytes: min(size, aheadBytes), done: make(chan struct{})}
	if err := c.room.Acquire(ctx, chunk.bytes); err != nil {
		return context.Cause(ctx)
	}
	go func() {
		defer close(chunk.done)
		chunk.cases, chunk.err = decode(record)
	}()
	c.chunks <- chunk
	return nil
}

// seek returns the first case with results at or after ordinal, or nil. Ordinals must not fall from call to call.
func (c *cursor) seek(ordinal int) (*result.Case, error) {
	for {
		for ; len(c.current.cases) > 0; c.current.cases = c.current.cases[1:] {
			if first := &c.current.cases[0]; first.Ordinal >= ordinal {
				return first, nil
			}
		}
		finished := c.current.bytes
		c.current = new(decoded)
		c.room.Release(finished)
		next, more := <-c.chunks
		if !more {
			return nil, c.err
		}
		<-next.done
		if next.err != nil {
			return nil, next.err
		}
		c.current = next
	}
}

// close stops reading ahead, and waits until nothing uses the catalog or storage.
func (c *cursor) close() {
	c.stop()
	for chunk := range c.chunks {
		<-chunk.done
	}
}
