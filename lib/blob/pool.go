package blob

import (
	"context"
	"math/bits"
	"sync"

	"golang.org/x/sync/semaphore"
)

// pool bounds the operations and the object bytes of a process, over all aliases.
type pool struct {
	slots *semaphore.Weighted
	spool *semaphore.Weighted
}

// acquire takes a slot and then size bytes of the spool, waiting while there are none.
func (p *pool) acquire(ctx context.Context, size int64) error {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	if size == 0 {
		return nil
	}
	if err := p.spool.Acquire(ctx, size); err != nil {
		p.slots.Release(1)
		return err
	}
	return nil
}

// Buffers of up to a default batch are recycled, by powers of two. Larger
// ones are few, and rounding them up would cost real memory.
const recycledBits = 23

var recycled [recycledBits + 1]sync.Pool

// borrow returns size bytes of any content, and the way to give them back.
func borrow(size int64) (buffer []byte, giveBack func()) {
	class := bits.Len64(uint64(size - 1))
	if class > recycledBits {
		return make([]byte, size), func() {}
	}
	held, _ := recycled[class].Get().(*[]byte)
	if held == nil {
		held = new(make([]byte, 1<<class))
	}
	return (*held)[:size:size], func() { recycled[class].Put(held) }
}
