package durable

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	shortcutFiles = 4
	slowShortcut  = 100 * time.Millisecond

	// Unflushed data of others is waited for up to baseBacklog, plus
	// backlogFactor times what was written: a long job repays a long wait.
	baseBacklog   = 256 << 20
	backlogFactor = 8
)

// Shortcut serves a writer that flushes group after group of small files. One
// flush of the whole file system takes under half the time of one for each file,
// but it also waits for other programs' writes, so it is taken only while those
// are few. The zero Shortcut is ready, and Flush is for one caller at a time.
type Shortcut struct {
	Written atomic.Int64 // the writer adds its bytes
	slow    int          // flushes in a row
}

// Flush reports whether it flushed files, and all else on their file system. If not, flush them singly.
func (s *Shortcut) Flush(files []*os.File) (done bool, err error) {
	if len(files) < shortcutFiles || s.slow >= 2 {
		return false, nil
	}
	if backlog, known := unflushedBytes(files[0]); !known || backlog > baseBacklog+backlogFactor*s.Written.Load() {
		return false, nil
	}
	start := time.Now()
	err = syncFileSystem(files[0])
	s.slow++
	if time.Since(start) < slowShortcut {
		s.slow = 0
	}
	return true, err
}
