package work

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
)

// job is a claimed chunk on its way through the worker.
type job struct {
	catalog.Chunk
	ctx    context.Context // ends when the worker stops or loses the lease
	cancel context.CancelCauseFunc
	pieces int // into which its cases are cut, for that many runners

	read     chan struct{} // closed when the next four are set
	cases    *plan.Chunk
	samples  []result.Sample // those that were unanswered
	readErr  error
	readTime time.Duration

	unstored atomic.Int64 // its share of the worker's

	// Under the schedule's lock:
	unfinished int     // pieces
	verdict    verdict // of those that are finished
}

// sheet returns nil unless the chunk has been read.
func (j *job) sheet() *result.Sheet {
	select {
	case <-j.read:
		if j.readErr == nil {
			return j.cases.Sheet
		}
	default:
	}
	return nil
}

// verdict is how the work on a chunk, or on a piece of it, ended.
type verdict struct {
	incomplete bool  // there are cases to send again, so the chunk is given back
	recoveries int   // what that costs it
	failure    error // the command's last, if it answered nothing
}

// piece is the part of a chunk that one runner takes: usually all of it.
type piece struct {
	*job
	index int
}

// Quick chunks are claimed ahead, so that their reading and their commits are
// shared. Slow ones are not: another worker may be idle, and a crash counts
// against every chunk in hand.
const (
	maxAhead   = 32
	aheadTime  = 100 * time.Millisecond
	aheadBytes = 16 << 20
	stallTime  = time.Second // how long a chunk that was claimed ahead may wait for a runner
)

// schedule is where each of a worker's chunks stands. A chunk goes from the queue through
// a runner to ended, where the committer takes it. During start-up it may be held on the way.
type schedule struct {
	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each update

	jobs  map[*job]bool // all that are leased
	queue []piece
	held  []*job // until the start-up check is decided
	ended []*job

	evaluating int       // jobs with unfinished pieces
	sending    int       // pieces that are queued or that keep a runner from the next
	idle       int       // runners without a command
	ahead      int       // how many more pieces than runners there may be
	moved      time.Time // when a piece was last queued or sent
	exhausted  bool      // the last claim left no chunk free
	closed     bool      // every job has ended
}

func newSchedule() schedule { return schedule{jobs: map[*job]bool{}, changed: make(chan struct{})} }

// update applies a change and wakes all that await one.
func (s *schedule) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await reports whether a condition, which runs under the lock, was met before the context or the timer ended.
func (s *schedule) await(ctx context.Context, timer <-chan time.Time, met func() bool) bool {
	for {
		s.mu.Lock()
		done, changed := met(), s.changed
		s.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-changed:
		case <-timer:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func (s *schedule) leased() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.jobs))
}

func (s *schedule) pop() piece {
	p := s.queue[0]
	s.queue[0] = piece{} // or the array would keep its cases
	s.queue = s.queue[1:]
	return p
}

// take waits for a piece with which to start a command.
func (s *schedule) take(ctx context.Context) (p piece, ok bool) {
	s.mu.Lock()
	s.idle++
	s.mu.Unlock()
	ok = s.await(ctx, nil, func() bool {
		if len(s.queue) == 0 || ctx.Err() != nil {
			return false
		}
		p = s.pop()
		s.idle--
		return true
	})
	return p, ok
}

// takeMore waits for a stream's next piece, unless there is none to claim. Idle runners come first.
func (s *schedule) takeMore(ctx context.Context) (p piece, ok bool) {
	s.await(ctx, nil, func() bool {
		ok = len(s.queue) > s.idle
		if ok {
			p = s.pop()
		}
		return ok || s.exhausted
	})
	return p, ok
}

// sent frees a runner for its next piece. It learns from the time that this one took, if it went well.
func (w *worker) sent(j *job, took time.Duration, well bool) {
	w.update(func() {
		w.sending--
		w.moved = time.Now()
		if !well || j.Recoveries+j.Crashes > 0 {
			w.ahead = 0
			return
		}
		// Distant storage needs more reads under way to keep the commands busy.
		horizon := min(aheadTime+4*j.readTime, stallTime)
		w.ahead = min(2*w.ahead+1, maxAhead, w.Jobs*int(horizon)/int(took+1), int(aheadBytes/(j.cases.Bytes+1)))
	})
}

// finish records how some pieces of a chunk ended.
func (w *worker) finish(j *job, pieces int, v verdict) {
	w.update(func() { w.finishLocked(j, pieces, v) })
}

func (w *worker) finishLocked(j *job, pieces int, v verdict) {
	j.verdict.incomplete = j.verdict.incomplete || v.incomplete
	j.verdict.recoveries = max(j.verdict.recoveries, v.recoveries)
	if v.failure != nil {
		j.verdict.failure = v.failure
	}
	j.unfinished -= pieces
	if j.unfinished == 0 {
		w.evaluating--
		w.held = append(w.held, j)
		w.passHeld()
	}
}

// endAll follows the last runner, and leaves every job to the committer.
func (w *worker) endAll() {
	w.update(func() {
		for len(w.queue) > 0 {
			w.finishLocked(w.pop().job, 1, verdict{incomplete: true})
		}
		w.releaseHeld()
		w.closed = true
	})
}
