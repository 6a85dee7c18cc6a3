package publish

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

// ErrDamaged is the cause of a failure that no resume can get past, because an
// object that is never overwritten is lost or wrong.
var ErrDamaged = errors.New("it cannot be finished")

// file is an object on its way. Its content is data, or comes from load.
type file struct {
	catalog.Object
	data []byte
	load func([]byte) error

	leaseChecked time.Time     // when the lease was last checked for it
	returned     chan struct{} // closed when a worker has stored it or found it too late
	stored       atomic.Bool
}

// height is above that of anything the file can refer to.
func (f *file) height() int {
	switch f.Kind {
	case datasetformat.KindIndex:
		return 1 + f.Level
	case datasetformat.KindManifest:
		return math.MaxInt
	}
	return 0
}

// transfers are the workers, which start as they are needed.
type transfers struct {
	queue   chan *file
	memory  *semaphore.Weighted // bounds the content that is loaded
	buffers sync.Pool
	workers int
	running sync.WaitGroup
}

func (t *transfers) stop() {
	if t.queue != nil {
		close(t.queue)
		t.running.Wait()
		t.queue = nil
	}
}

// send queues files under the latest check of the lease.
func (p *Publisher) send(files ...*file) {
	t := &p.transfers
	for _, f := range files {
		f.leaseChecked, f.returned = p.leaseChecked, make(chan struct{})
		t.queue <- f
		if t.workers < p.owner.Concurrency() {
			t.workers++
			queue := t.queue
			t.running.Go(func() { p.work(queue) })
		}
	}
}

// resendLate sends the files that came back unstarted again, after checking the lease anew.
func (p *Publisher) resendLate() error {
	var late []*file
	for _, f := range p.registered {
		select {
		case <-f.returned:
			if !f.stored.Load() {
				late = append(late, f)
			}
		default:
		}
	}
	if err := p.checkpoint(p.ctx, nil); err != nil {
		return p.fail(err)
	}
	p.send(late...)
	return nil
}

func (p *Publisher) work(queue <-chan *file) {
	for f := range queue {
		if err := p.transfer(f); err != nil {
			p.cancel(err)
			return
		}
		close(f.returned)
	}
}

func (p *Publisher) transfer(f *file) error {
	size := min(f.Ref.Size, p.limits.ResidentBatchBytes)
	if err := p.transfers.memory.Acquire(p.ctx, size); err != nil {
		return err
	}
	defer p.transfers.memory.Release(size)
	// The wall clock is asked too, since the monotonic one stands still while the machine sleeps.
	if max(time.Since(f.leaseChecked), time.Since(f.leaseChecked.Round(0))) > startWithin {
		return nil
	}
	ctx, cancel := context.WithDeadline(p.ctx, f.leaseChecked.Add(endWithin))
	defer cancel()
	store := p.create
	if f.Acknowledged {
		store = p.recheck
	}
	if err := store(ctx, f); err != nil {
		return err
	}
	if p.Stored != nil {
		p.Stored(f.Object)
	}
	f.stored.Store(true)
	return nil
}

// create stores a file and reads it back.
func (p *Publisher) create(ctx context.Context, f *file) error {
	data := f.data
	if f.load != nil {
		buffer, _ := p.transfers.buffers.Get().(*[]byte)
		if buffer == nil || int64(cap(*buffer)) < f.Ref.Size {
			buffer = new(make([]byte, f.Ref.Size+f.Ref.Size/8))
		}
		defer p.transfers.buffers.Put(buffer)
		data = (*buffer)[:f.Ref.Size]
		if err := f.load(data); err != nil {
			return err
		}
	}
	object, err := ref.Verify(f.Ref, data)
	if err != nil {
		return fault.Local.Errorf("a scratch file changed while in use: %w", err).WithHint("check the disk of TMPDIR, then run the same command again")
	}
	if err = p.owner.Create(ctx, object, p.limits); errors.Is(err, fault.Conflict) {
		return damaged(err)
	}
	return err
}

// recheck reads back a file that an earlier holder acknowledged, without sending it again.
func (p *Publisher) recheck(ctx context.Context, f *file) error {
	object, err := p.owner.Read(ctx, f.Ref, p.limits)
	object.Close()
	if errors.Is(err, fault.Missing) || errors.Is(err, fault.Corrupt) {
		return damaged(err)
	}
	return err
}

func damaged(err error) error { return fault.KindOf(err).Errorf("%w: %w", ErrDamaged, err) }
