package reader

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// handOffLimit is the largest envelope copied out of a response to be decoded in
// parallel. Larger ones are decoded from the response itself.
const handOffLimit = 1 << 20

// packFetch is one call's reading of packs. Packs are only hints: a file that
// they fail to supply is left over, for its own key to supply.
type packFetch struct {
	*Repository
	snapshot *snapshot
	sink     FileSink
	group    *errgroup.Group
	requests chan struct{} // a permit for each request under way
	buffers  chan []byte   // one for each envelope under way

	mu   sync.Mutex
	left []object.FsFileHash
}

// pack is the wanted part of one pack.
type pack struct {
	key    repoformat.Key
	runs   []repoformat.Run
	failed atomic.Bool
}

func (r *Repository) packedFiles(ctx context.Context, s *snapshot, files []repoformat.PackedFile, sink FileSink) (left []object.FsFileHash, err error) {
	width := r.opts.Network.Width(s.data.URL.Hostname())
	f := &packFetch{Repository: r, snapshot: s, sink: sink, requests: make(chan struct{}, width)}
	f.buffers = make(chan []byte, min(runtime.GOMAXPROCS(0), 16)+min(width, len(files), 16))
	for range cap(f.buffers) {
		f.buffers <- nil
	}
	f.group, ctx = errgroup.WithContext(ctx)
	for runs := repoformat.PlanRuns(files); len(runs) > 0; {
		n := 1
		for n < len(runs) && runs[n][0].Pack == runs[0][0].Pack {
			n++
		}
		p := &pack{key: repoformat.Packs.Key(runs[0][0].Pack), runs: runs[:n]}
		f.group.Go(func() error { return f.fetchPack(ctx, p) })
		runs = runs[n:]
	}
	err = f.group.Wait()
	return f.left, err
}

// fetchPack asks for the first run alone, since a server that ignores ranges answers it with the whole pack.
func (f *packFetch) fetchPack(ctx context.Context, p *pack) error {
	f.requests <- struct{}{}
	later := p.runs[1:]
	err := f.fetchRun(ctx, p, p.runs[0], &later)
	for _, run := range later {
		f.requests <- struct{}{}
		f.group.Go(func() error { return f.fetchRun(ctx, p, run, new([]repoformat.Run)) })
	}
	return err
}

// fetchRun gives back its caller's request permit. If it receives the whole pack, it takes over the later runs.
func (f *packFetch) fetchRun(ctx context.Context, p *pack, run repoformat.Run, later *[]repoformat.Run) error {
	defer func() { <-f.requests }()
	data := f.snapshot.data
	err := data.Retrying(ctx, f.opts.Network, func() error {
		if p.failed.Load() {
			return nil
		}
		span := run.Span()
		wanted := objstore.GetOptions{Offset: int64(span.Offset), Length: int64(span.Length)}
		return data.read(ctx, p.key.String(), wanted, func(response *objstore.Object) (err error) {
			if response.Offset == 0 && response.Size != wanted.Length {
				run, *later = slices.Concat(run, slices.Concat(*later...)), nil
			}
			run, err = f.takeSlices(ctx, p, run, response)
			return err
		})
	})
	return f.giveUp(ctx, p, err, run...)
}

// takeSlices returns the files that it did not get to.
func (f *packFetch) takeSlices(ctx context.Context, p *pack, run repoformat.Run, response *objstore.Object) (repoformat.Run, error) {
	body, position := bufio.NewReaderSize(response.Body, 256<<10), response.Offset
	for ; len(run) > 0 && !p.failed.Load(); run = run[1:] {
		file := run[0]
		_, err := body.Discard(int(int64(file.Offset) - position))
		switch {
		case errors.Is(err, bufio.ErrNegativeCount):
			err = fault.Corrupt.Errorf("its locator has overlapping slices")
		case err == nil && file.Length > handOffLimit:
			err = f.keep(ctx, file, io.LimitReader(body, int64(file.Length)))
		case err == nil:
			err = f.handOff(ctx, p, file, body)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return run, endsEarly(err)
		}
		position = int64(file.End())
	}
	return run, nil
}

func endsEarly(err error) error {
	if _, classified := errors.AsType[fault.Kind](err); !classified && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return fault.Corrupt.Errorf("it is shorter than its locator says")
	}
	return err
}

func (f *packFetch) handOff(ctx context.Context, p *pack, file repoformat.PackedFile, body io.Reader) error {
	buffer := slices.Grow((<-f.buffers)[:0], int(file.Length))[:file.Length]
	if _, err := io.ReadFull(body, buffer); err != nil {
		f.buffers <- buffer
		return err
	}
	f.group.Go(func() error {
		defer func() { f.buffers <- buffer }()
		if err := f.keep(ctx, file, bytes.NewReader(buffer)); err != nil {
			return f.giveUp(ctx, p, err, file)
		}
		return nil
	})
	return nil
}

func (f *packFetch) keep(ctx context.Context, file repoformat.PackedFile, envelope io.Reader) error {
	return f.decode(ctx, envelope, repoformat.Files, unlessSuspect(func(content *repoformat.Content) error { return f.sink(file.Hash, content) }))
}

// giveUp leaves files over and, after an error, stops using their pack. Only a local error is returned.
func (f *packFetch) giveUp(ctx context.Context, p *pack, cause error, files ...repoformat.PackedFile) error {
	if cause != nil && IsLocal(cause) {
		return cause
	}
	if cause != nil && !errors.Is(cause, repoformat.ErrUnproven) && !p.failed.Swap(true) {
		if !fault.KindOf(cause).Temporary() { // an outage is reported by the requests that follow
			f.warnOnce(ctx, "pack", "%s: %v; fetching its files one by one", p.key, cause)
		}
		for _, slot := range f.snapshot.current {
			f.cache.remove(entryOf(repoformat.Locators.Key(slot.FileList)))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range files {
		f.left = append(f.left, file.Hash)
	}
	return nil
}
