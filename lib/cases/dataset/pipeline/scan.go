package pipeline

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	"bobr/lib/cases/dataset"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

const (
	// maxWorkers is where more cores stop helping: reading and the two running hashes are serial.
	maxWorkers = 4
	// A worker holds several copies of its chunk, so only largeChunkWorkers go on after one of largeChunkBytes.
	largeChunkBytes   = 2 << 20
	largeChunkWorkers = 2
)

// Scan validates every case, on several cores and in bounded memory, and returns the
// dataset's identity. It hands the cases to visit, unless that is nil, in order and one
// call at a time; a Block is valid only during the call. Repeated ids come to light last,
// so nothing that visit saw counts until Scan returns nil.
func (s *Source) Scan(ctx context.Context, visit func(*dataset.Block) error) (dataset.Identity, error) {
	return s.scan(ctx, visit, func(err error) error { return err })
}

// Check is Scan that goes on after a bad case. It passes each fault to report, and stops
// when that returns an error. The identity means something only if there was no fault.
// It also warns of cases that ask the same and expect different answers.
func (s *Source) Check(ctx context.Context, report func(fault error) error) (dataset.Identity, error) {
	conflicts := newConflictCheck(s.Scratch)
	defer conflicts.close()
	identity, err := s.scan(ctx, conflicts.add, report)
	if err != nil {
		return dataset.Identity{}, err
	}
	return identity, conflicts.warn(ctx, s.Scratch)
}

// A scanner's workers each read a chunk, validate it, wait for the chunks before it and
// then deliver it, so that the bytes stay in one core's cache throughout.
type scanner struct {
	source *Source
	visit  func(*dataset.Block) error
	report func(error) error
	stop   context.CancelCauseFunc

	reading sync.Mutex
	read    int           // records so far
	ended   bool          // the reader has returned an error or io.EOF
	latest  chan struct{} // closed when the chunk read last has been delivered

	delivering sync.Mutex
	hasher     *dataset.Hasher
	ids        *idCheck
	warned     []string
	task       *observe.Task
}

func (s *Source) scan(parent context.Context, visit func(*dataset.Block) error, report func(error) error) (dataset.Identity, error) {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	sc := &scanner{
		source: s, visit: visit, report: report, stop: stop,
		latest: make(chan struct{}),
		hasher: dataset.NewHasher(s.Fields),
		ids:    newIDCheck(s.Scratch),
		task:   observe.Start(ctx, "read "+s.Label, 0, s.Size),
	}
	defer sc.task.Done()
	defer sc.ids.close()
	close(sc.latest)
	for i := range min(runtime.GOMAXPROCS(0), maxWorkers) + 1 { // one extra, to run while another waits its turn
		go sc.work(ctx, i < largeChunkWorkers)
	}
	// A worker may be blocked on a pipe, so wait only for a delivery that is under way.
	<-ctx.Done()
	sc.delivering.Lock()
	defer sc.delivering.Unlock()
	if err := context.Cause(ctx); err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return dataset.Identity{}, err
	}
	if sc.read == 0 {
		return dataset.Identity{}, fault.Invalid.Errorf("%s has no cases, at most a header", s.Label).WithHint("a dataset needs at least one case")
	}
	if s.Finish != nil {
		if err := s.Finish(); err != nil {
			return dataset.Identity{}, err
		}
	}
	if err := sc.ids.finish(parent, report); err != nil {
		return dataset.Identity{}, err
	}
	return sc.hasher.Identity(), nil
}

func (sc *scanner) work(ctx context.Context, takesLargeChunks bool) {
	var (
		b       dataset.Block
		convert dataset.Converter
	)
	if sc.source.NewConverter != nil {
		convert = sc.source.NewConverter()
	}
	for ctx.Err() == nil && (takesLargeChunks || len(b.Chunk.Data) < largeChunkBytes) {
		previous, delivered, err := sc.take(&b)
		if previous == nil {
			return
		}
		var faults []error
		if err == nil {
			faults = b.Fill(convert, sc.source.CaseBytes)
		}
		<-previous
		if err == nil {
			err = sc.deliver(ctx, &b, faults)
		}
		if err != nil {
			sc.stop(err)
		}
		close(delivered)
	}
}

// take reads the next chunk into b and returns its place in the queue, or nil after the last.
func (sc *scanner) take(b *dataset.Block) (previous, delivered chan struct{}, err error) {
	sc.reading.Lock()
	defer sc.reading.Unlock()
	if sc.ended {
		return nil, nil, nil
	}
	if err = sc.source.Records.Next(&b.Chunk); err == nil {
		b.First = sc.read
		sc.read += len(b.Chunk.Records)
		if sc.read > dataset.MaxCases {
			err = fault.Invalid.Errorf("%s has more than %d cases", sc.source.Label, dataset.MaxCases)
		}
	}
	previous, delivered = sc.latest, make(chan struct{})
	sc.latest, sc.ended = delivered, err != nil
	return previous, delivered, err
}

func (sc *scanner) deliver(ctx context.Context, b *dataset.Block, faults []error) error {
	sc.delivering.Lock()
	defer sc.delivering.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, err := range faults {
		if err := sc.report(err); err != nil {
			return err
		}
	}
	for _, name := range b.Unknown {
		if len(sc.warned) < dataset.MaxUnknownNames && !slices.Contains(sc.warned, name) {
			sc.warned = append(sc.warned, name)
			observe.Warnf(ctx, "%s: unknown case field %.60q is stored, but is no part of the case's hash", b.Chunk.File, name)
		}
	}
	sc.hasher.Add(b)
	sc.task.Add(int64(len(b.Cases)), int64(len(b.Chunk.Data)))
	if err := sc.ids.add(b); err != nil || sc.visit == nil {
		return err
	}
	return sc.visit(b)
}
