package work

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
)

// job is a claimed chunk on its way through the worker.
type job struct {
	catalog.Chunk
	ctx    context.Context // ends when the worker stops or loses the lease
	cancel context.CancelCauseFunc

	read     chan struct{} // closed when cases or readErr is set
	cases    *plan.Chunk
	readErr  error
	readTime time.Duration

	ending catalog.Ending
	sealed plan.Sealed
}

// Quick chunks are claimed ahead, so that their reading and their commits are
// shared. Slow ones are not: another worker may be idle, and a crash counts
// against every chunk in hand.
const (
	maxAhead   = 32
	aheadTime  = 100 * time.Millisecond
	aheadBytes = 16 << 20
)

// holdings are the chunks that a worker has claimed and not yet parted with.
type holdings struct {
	mu      sync.Mutex
	jobs    map[*job]bool
	working int       // of those, the ones not yet evaluated
	ahead   int       // how many more than its commands the worker may be working on
	moved   time.Time // when a chunk was last claimed or evaluated
	changed chan struct{}

	proven   bool // the command has answered a case
	suspects []suspect
}

// update applies a change and wakes the dispatcher.
func (h *holdings) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

func (h *holdings) held() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.jobs)
}

// room is how many chunks to claim now. It lets half of those ahead go by, so that claims come in batches.
func (w *worker) room() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if room := w.Jobs + w.ahead - w.working; room > w.ahead/2 && len(w.suspects) < probationChunks {
		return room
	}
	return 0
}

// stalled reports whether every command has been busy for long, and then ends claiming ahead.
func (w *worker) stalled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.working <= w.Jobs || time.Since(w.moved) < patience {
		return false
	}
	w.ahead = 0
	return true
}

func (h *holdings) all() []*job {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.jobs))
}

// pace learns from a chunk that took so long. After one that needed recovery it starts from nothing again.
func (w *worker) pace(j *job, took time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Distant storage needs more reads under way to keep the commands busy.
	horizon := min(aheadTime+4*j.readTime, patience)
	w.ahead = min(2*w.ahead+1, maxAhead, w.Jobs*int(horizon)/int(took+1), int(aheadBytes/(j.cases.Bytes+1)))
	if j.Recoveries+j.Crashes > 0 {
		w.ahead = 0
	}
}

func beatInterval(lease time.Duration) time.Duration { return min(15*time.Second, lease/8) }

// heartbeat stops the work on each chunk whose lease is lost.
func (w *worker) heartbeat(ctx context.Context) error {
	jobs := w.all()
	if len(jobs) == 0 {
		return nil
	}
	tokens := make([]catalog.Token, len(jobs))
	for i, j := range jobs {
		tokens[i] = j.Token()
	}
	answers, err := w.leases.Heartbeat(ctx, tokens)
	if err != nil {
		w.noteOutage(ctx, err)
		return err
	}
	for i, answer := range answers {
		if answer.Refusal != nil {
			jobs[i].cancel(answer.Refusal)
		}
	}
	return nil
}
