package disk

import (
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Reader is an open regular file. An os.File would cost several more system
// calls, which is a third of the time for a tree of small files.
type Reader struct {
	Stat   Stat // as of opening
	place  Place
	fd     int
	offset int64
	ended  bool
}

// Open opens the regular file at p. Anything else is refused, without blocking.
func (p Place) Open() (*Reader, error) {
	fd, err := p.openNoAtime(unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	var raw unix.Stat_t
	err = p.retry("stat", func() error { return unix.Fstat(fd, &raw) })
	r := &Reader{Stat: statOf(&raw), place: p, fd: fd}
	if err == nil && r.Stat.Kind != object.File {
		err = fault.Invalid.Errorf("%q is a %s, not a regular file", p.Path(), r.Stat.Kind)
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

// othersFiles is set once a file of another owner was met, for whom noAtime is refused.
var othersFiles atomic.Bool

// openNoAtime leaves the access time alone where it may, so that reading writes nothing.
func (p Place) openNoAtime(flags int) (int, error) {
	if !othersFiles.Load() {
		fd, err := p.open(flags|noAtime, 0)
		if !errors.Is(err, unix.EPERM) {
			return fd, err
		}
		othersFiles.Store(true)
	}
	return p.open(flags, 0)
}

// Read takes a short read that reaches the expected size as the end of the file.
func (r *Reader) Read(buf []byte) (n int, err error) {
	if r.ended {
		return 0, io.EOF
	}
	err = r.place.retry("read", func() (err error) {
		n, err = unix.Read(r.fd, buf)
		return err
	})
	if err != nil {
		return 0, err
	}
	r.offset += int64(n)
	r.ended = n < len(buf) && (n == 0 || r.offset == r.Stat.Size)
	if r.ended && n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// Close releases the descriptor.
func (r *Reader) Close() error { return unix.Close(r.fd) }
