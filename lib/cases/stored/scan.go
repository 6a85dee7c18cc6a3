package stored

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
)

// Scan hands visit every batch that overlaps within, in order and one call at a
// time, on any goroutine. A batch is whole, so see its Within, and is valid only
// during the call. Later batches are fetched and validated meanwhile, within
// resident_batch_bytes. After a bad batch, visit has seen exactly those before it.
func (d *Dataset) Scan(ctx context.Context, within datasetformat.Range, visit func(*datasetformat.Batch) error) error {
	return d.scan(ctx, within, func(batch *datasetformat.Batch, _ int64) error { return visit(batch) })
}

// fetch is one batch on its way.
type fetch struct {
	entry   datasetformat.Entry
	object  *ref.Verified
	err     error
	fetched chan struct{}
	// previous and delivered are closed when the batch before, and this one, have had their turn.
	previous, delivered chan struct{}
}

// scanner has three stages: a walk of the index starts fetches, which wait on the
// network, and a few workers each validate a batch and deliver it from the same core's cache.
type scanner struct {
	*Dataset
	visit    func(*datasetformat.Batch, int64) error
	queue    chan *fetch
	resident *semaphore.Weighted
	stop     context.CancelCauseFunc
}

var batches = sync.Pool{New: func() any { return new(datasetformat.Batch) }}

func (d *Dataset) scan(parent context.Context, within datasetformat.Range, visit func(*datasetformat.Batch, int64) error) error {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	s := &scanner{d, visit, make(chan *fetch, d.Owner.Concurrency()), semaphore.NewWeighted(d.Entry.Limits.ResidentBatchBytes), stop}
	var workers sync.WaitGroup
	// One more than there are cores, to fill the waits for a turn.
	for range min(runtime.GOMAXPROCS(0)+1, d.Entry.Limits.ResidentBatches) {
		workers.Go(func() { s.work(ctx) })
	}
	err := s.walk(ctx, within)
	workers.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (s *scanner) walk(ctx context.Context, within datasetformat.Range) error {
	defer close(s.queue)
	latest := make(chan struct{})
	close(latest)
	return s.index.Walk(ctx, within, func(entry datasetformat.Entry) error {
		if err := s.resident.Acquire(ctx, s.weight(entry)); err != nil {
			return err
		}
		f := &fetch{entry: entry, fetched: make(chan struct{}), previous: latest, delivered: make(chan struct{})}
		latest = f.delivered
		go func() {
			defer close(f.fetched)
			f.object, f.err = s.ReadBatch(ctx, entry.Object, s.Entry.Limits)
		}()
		s.queue <- f
		return nil
	})
}

// work drains the queue even after a failure, so that every fetch ends and is closed.
func (s *scanner) work(ctx context.Context) {
	for f := range s.queue {
		<-f.fetched
		batch := batches.Get().(*datasetformat.Batch)
		if f.err == nil && ctx.Err() == nil {
			f.err = batch.Load(f.object, f.entry.Range(), s.Manifest.DatasetID, s.Manifest.BatchLimits)
		}
		f.object.Close()
		<-f.previous
		if f.err == nil && ctx.Err() == nil {
			f.err = s.visit(batch, f.entry.Object.Size)
		}
		if f.err != nil {
			s.stop(f.err)
		}
		batches.Put(batch)
		s.resident.Release(s.weight(f.entry))
		close(f.delivered)
	}
}

// weight counts a batch twice, since validating it makes a copy.
func (s *scanner) weight(entry datasetformat.Entry) int64 {
	return min(2*entry.Object.Size, s.Entry.Limits.ResidentBatchBytes)
}
