package runlog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

const (
	eventsFile = "events.jsonl"
	indexFile  = "index.jsonl"
	// Ordinary lines reach their files in batches, at most this late.
	flushDelay = 100 * time.Millisecond
)

// Dirs names a run and its two directories, which exist.
type Dirs struct {
	ID, Logs, Work string
	// Compact gives a workspace a log directory only if it has output, a warning or a
	// failure to show. Any other would take 12 KiB of disk to repeat the run's own events.
	Compact bool
}

// Run is the log of one run, safe for concurrent use. The zero Run keeps no
// files: its warnings still reach the observer, and it counts.
type Run struct {
	mu       sync.Mutex
	claim    func() (Dirs, error) // set until a deferred run has its directories
	dirs     Dirs
	events   pendingFile
	index    pendingFile
	seq      int
	serial   int
	open     map[*Workspace]struct{} // those with a log directory
	timer    *time.Timer
	counters map[Counter]int64
}

// Create starts the log of a run. It fails if an earlier run used the directory.
func Create(dirs Dirs) (*Run, error) {
	r := &Run{}
	return r, r.create(dirs)
}

// Deferred returns a log that stays in memory until its first workspace, and
// only then claims directories. A run of pure hits therefore writes nothing.
func Deferred(claim func() (Dirs, error)) *Run { return &Run{claim: claim} }

func (r *Run) create(dirs Dirs) error {
	file, err := os.OpenFile(filepath.Join(dirs.Logs, eventsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fault.Invalid.Errorf("the log directory %s belongs to an earlier run", dirs.Logs).
			WithHint("leave out logs, work and run_id, or claim new ones with `bobr-store new-run`")
	}
	if err != nil {
		return err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // only tells Read that the run lives
	r.dirs, r.claim, r.open = dirs, nil, map[*Workspace]struct{}{}
	r.events.file, r.index.path = file, filepath.Join(dirs.Logs, indexFile)
	return nil
}

// Dirs returns the run's id and directories; they are empty while it has none.
func (r *Run) Dirs() Dirs {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dirs
}

// Log records an event that belongs to no workspace. A warning is also shown to
// the user; what else is worth showing is the caller's choice.
func (r *Run) Log(ctx context.Context, e Event) { r.log(ctx, &e, nil) }

func (r *Run) log(ctx context.Context, e *Event, w *Workspace) {
	if e.Level == Warn {
		observe.Warnf(ctx, "%s", strings.TrimPrefix(e.Subject.Name+": "+e.Message, ": "))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.events.file == nil && r.claim == nil {
		return
	}
	if raw, err := filepath.Rel(r.dirs.Logs, e.RawLog); e.RawLog != "" && err == nil {
		e.RawLog = raw
	}
	var subjectSeq *int
	if w != nil {
		subjectSeq = new(w.seq)
		w.seq++
	}
	start := len(r.events.data)
	r.events.data = appendJSON(r.events.data, e.line(r.seq, subjectSeq), "")
	r.seq++
	if w != nil {
		w.events.data = append(w.events.data, r.events.data[start:]...)
		if e.Level != Info && w.describe() != nil {
			r.count(LoggingErrors, 1)
		}
	}
	switch {
	case e.Level == Warn || e.Level == Error:
		r.flush()
	case len(r.events.data) > 256<<10 && r.claim == nil:
		r.write(&r.events)
	case r.timer == nil && r.claim == nil:
		r.timer = time.AfterFunc(flushDelay, r.flushLater)
	}
}

func (r *Run) flushLater() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = nil
	r.flush()
}

func (r *Run) flush() {
	if r.events.file == nil {
		return
	}
	r.write(&r.events)
	r.write(&r.index)
	for w := range r.open {
		r.write(&w.events)
	}
}

// write counts a failure and goes on: a log never fails a build.
func (r *Run) write(f *pendingFile) {
	if f.write() != nil {
		r.count(LoggingErrors, 1)
	}
}

// Finish logs the last event, adding the counters to its details, and syncs the log.
func (r *Run) Finish(ctx context.Context, e Event) {
	if r.Dirs().Logs == "" {
		return
	}
	r.mu.Lock()
	r.flush()
	e.Status, e.Details = RunFinished, r.withCounters(e.Details)
	r.mu.Unlock()
	r.Log(ctx, e)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
	r.flush()
	if err := errors.Join(r.events.file.Sync(), r.events.file.Close()); err != nil {
		observe.Warnf(ctx, "the run's log is incomplete: %v", err)
	}
	r.events.file = nil
}

// pendingFile holds lines on their way to an open file, or to a path that is
// opened for each batch, so that thousands of workspaces need no descriptors.
type pendingFile struct {
	file *os.File
	path string
	data []byte
}

func (f *pendingFile) write() error {
	data := f.data
	if len(data) == 0 {
		return nil
	}
	f.data = data[:0]
	if f.file == nil {
		return appendFile(f.path, data)
	}
	_, err := f.file.Write(data)
	return err
}
