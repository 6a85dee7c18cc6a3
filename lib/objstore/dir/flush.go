package dir

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bobr/lib/durable"
)

// maxRemembered bounds the set of directories known to be durable.
const maxRemembered = 4096

// flusher is a group commit: the callers that arrive while one round of
// flushing runs share the next, and a directory is flushed once a round.
type flusher struct {
	root    string
	running sync.Mutex // held for the length of a round
	// fileSystem is opened by the first call, which must come before the first write.
	fileSystem func() *durable.FileSystem

	mu       sync.Mutex
	next     *round
	anchored map[string]bool // directories whose own path from the root is flushed
}

type round struct {
	files []*os.File
	dirs  map[string]bool
	done  chan struct{}
	err   error
}

// flush returns once file would survive a power cut and so, unless dir is "",
// would the names now in dir and the path to it.
func (f *flusher) flush(file *os.File, dir string) error {
	r, leader := f.join(file, dir)
	if leader {
		r.err = f.lead(r)
		close(r.done)
	}
	<-r.done
	return r.err
}

func (f *flusher) join(file *os.File, dir string) (r *round, leader bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	leader = f.next == nil
	if leader {
		f.next = &round{dirs: map[string]bool{}, done: make(chan struct{})}
	}
	r = f.next
	r.files = append(r.files, file)
	for ; dir != ""; dir = filepath.Dir(dir) {
		r.dirs[dir] = true
		if dir == f.root || f.anchored[dir] {
			break
		}
	}
	return r, leader
}

func (f *flusher) lead(r *round) error {
	f.running.Lock()
	defer f.running.Unlock()
	f.mu.Lock()
	f.next = nil
	f.mu.Unlock()

	if err := f.fileSystem().Flush(r.files, slices.Collect(maps.Keys(r.dirs))...); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.anchored) > maxRemembered {
		clear(f.anchored)
	}
	maps.Copy(f.anchored, r.dirs)
	return nil
}

// forget notes that dir is being made anew.
func (f *flusher) forget(dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.anchored, dir)
}
