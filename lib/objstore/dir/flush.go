package dir

import (
	"path/filepath"
	"sync"

	"bobr/lib/durable"
)

// maxRemembered bounds the set of directories known to be durable.
const maxRemembered = 4096

// nameFlusher is a group commit for directories: the callers that arrive while
// one flush runs share the next.
type nameFlusher struct {
	root    string
	running sync.Mutex // held for the length of a flush

	mu       sync.Mutex
	waiting  map[string]*round // by directory, not yet begun
	anchored map[string]bool   // directories whose own path from the root is flushed
}

type round struct {
	done chan struct{}
	err  error
}

// flush returns once the names now in dir, and dir itself, survive a power cut.
func (n *nameFlusher) flush(dir string) error {
	n.mu.Lock()
	r, joined := n.waiting[dir]
	if !joined {
		if n.waiting == nil {
			n.waiting, n.anchored = map[string]*round{}, map[string]bool{}
		}
		r = &round{done: make(chan struct{})}
		n.waiting[dir] = r
	}
	n.mu.Unlock()
	if !joined {
		r.err = n.lead(dir)
		close(r.done)
	}
	<-r.done
	return r.err
}

func (n *nameFlusher) lead(dir string) error {
	n.running.Lock()
	defer n.running.Unlock()

	n.mu.Lock()
	delete(n.waiting, dir)
	dirs := []string{dir}
	for d := dir; d != n.root && !n.anchored[d]; d = filepath.Dir(d) {
		dirs = append(dirs, filepath.Dir(d))
	}
	n.mu.Unlock()

	if err := durable.Flush(dirs...); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.anchored) > maxRemembered {
		clear(n.anchored)
	}
	for _, d := range dirs {
		n.anchored[d] = true
	}
	return nil
}

// forget notes that dir is being made anew.
func (n *nameFlusher) forget(dir string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.anchored, dir)
}
