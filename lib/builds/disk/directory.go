package disk

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"bobr/lib/fdlimit"
)

// keptEvery is how often a level of a tree keeps its descriptor whatever the
// budget. It bounds the chain of directories that one call may have to reopen.
const keptEvery = 64

// openDirs counts the directories that hold a descriptor, in the whole process.
var openDirs atomic.Int64

// Directory is a directory in use. Past the process's budget of descriptors it
// holds none, and is opened again from its parent for each call.
type Directory struct {
	place Place
	fd    int // or -1
	depth int
}

// OpenDir opens the directory at p.
func (p Place) OpenDir() (*Directory, error) {
	fd, err := p.openDir()
	if err != nil {
		return nil, err
	}
	d := &Directory{place: p, fd: fd}
	if p.in != nil {
		d.depth = p.in.depth + 1
	}
	if openDirs.Add(1) > int64(fdlimit.Directories()) && d.depth%keptEvery != 0 {
		d.Close()
	}
	return d, nil
}

func (p Place) openDir() (int, error) { return p.openNoAtime(unix.O_RDONLY | unix.O_DIRECTORY) }

func (d *Directory) withDescriptor(use func(fd int) error) error {
	if d.fd >= 0 {
		return use(d.fd)
	}
	fd, err := d.place.openDir()
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return use(fd)
}

// At is the place of a name in d. It is valid until d is closed.
func (d *Directory) At(name string) Place { return Place{d, name} }

// Close releases the descriptor.
func (d *Directory) Close() {
	if d.fd >= 0 {
		_ = unix.Close(d.fd)
		d.fd = -1
		openDirs.Add(-1)
	}
}
