// Package space keeps downloads and archives from filling the disk. Nobody
// vouches for their sizes, and their hashes fail only at the end.
package space

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

// Node is what a file, directory or symlink is taken to cost beside its content.
const Node = 4096

const (
	// spareBytes stay free; on a disk with under twice that free, half does.
	spareBytes = 1 << 30
	// askEvery bounds what is granted on one answer of the file system, since others write to it too.
	askEvery = 64 << 20
)

// Guard grants room on one file system, or refuses with a fault.Local. It is safe for concurrent use.
type Guard struct {
	Dir string

	mu       sync.Mutex
	spare    int64
	budget   int64 // what may be reserved before the file system is asked again
	inFlight int64
}

// With runs write if that many bytes fit, and holds them for it meanwhile.
func (g *Guard) With(bytes int64, write func() error) error {
	if err := g.reserve(bytes); err != nil {
		return err
	}
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inFlight -= bytes
	}()
	return write()
}

// Fits refuses that many bytes if there is no room for them now.
func (g *Guard) Fits(bytes int64) error { return g.With(bytes, func() error { return nil }) }

// Writer returns w, for content of unknown size: a write that does not fit fails.
func (g *Guard) Writer(w io.Writer) io.Writer { return writer{g, w} }

type writer struct {
	guard *Guard
	to    io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.guard.Fits(int64(len(p))); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

func (g *Guard) reserve(bytes int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if bytes > g.budget {
		room, err := g.room(bytes)
		if err != nil {
			return err
		}
		g.budget = min(room, max(bytes, askEvery))
	}
	g.budget -= bytes
	g.inFlight += bytes
	return nil
}

// room returns how many bytes fit, which is at least wanted.
func (g *Guard) room(wanted int64) (int64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(g.Dir, &fs); err != nil || fs.Blocks == 0 { // some file systems do not tell
		return max(wanted, askEvery), os.NewSyscallError("statfs", err)
	}
	free := int64(fs.Bavail) * int64(fs.Bsize) //nolint:unconvert // the type differs between platforms
	if g.spare == 0 {
		g.spare = min(spareBytes, free/2)
	}
	if room := free - g.spare - g.inFlight; wanted <= room {
		return room, nil
	}
	return 0, fault.Local.Errorf("%d more bytes do not fit: the store's disk has %d free, and %d must stay so", wanted, free, g.spare).
		WithHint("make room, for instance with bobr-store gc")
}
