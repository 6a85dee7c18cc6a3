package filter

import (
	"os"
	"sync"
)

// maxPipeBytes is the largest pipe that Linux gives a user by default.
const maxPipeBytes = 1 << 20

// Pipe is one that holds a page, or its longest line if that is more. What lies in a pipe is paid for
// and stored nowhere, so this bounds what a kill loses behind a slow reader. A nil Pipe is left as it is.
type Pipe struct {
	file *os.File

	mu   sync.Mutex
	size int
}

// Narrow shrinks a pipe. It does nothing to another kind of file, or on a system that cannot.
func Narrow(file *os.File) *Pipe {
	p := &Pipe{file: file, size: os.Getpagesize()}
	resize(file, p.size)
	return p
}

// Fit makes room for a line of that length, which would otherwise cost two context switches a page.
// It is safe for concurrent use.
func (p *Pipe) Fit(line int) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.size >= min(line, maxPipeBytes) {
		return
	}
	for p.size < min(line, maxPipeBytes) {
		p.size *= 2
	}
	resize(p.file, p.size)
}
