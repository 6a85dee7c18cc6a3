package provider

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

const (
	blockSize = 4096
	// spareBytes stay free whatever a repository declares; on a disk with under twice that free, half does.
	spareBytes = 1 << 30
)

// space keeps downloads, whose sizes are unsigned and whose hashes fail only at the end, from filling the disk.
type space struct {
	dir string

	mu       sync.Mutex
	spare    int64
	budget   int64 // what may be reserved before the file system is asked again
	underWay int64
}

// with runs write if that many bytes fit.
func (s *space) with(bytes int64, write func() error) error {
	if err := s.reserve(bytes); err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.underWay -= bytes
	}()
	return write()
}

func (s *space) reserve(bytes int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes > s.budget {
		var fs unix.Statfs_t
		if err := unix.Statfs(s.dir, &fs); err != nil || fs.Blocks == 0 { // some file systems do not tell
			s.underWay += bytes
			return os.NewSyscallError("statfs", err)
		}
		free := int64(fs.Bavail) * int64(fs.Bsize) //nolint:unconvert // the type differs between platforms
		if s.spare == 0 {
			s.spare = min(spareBytes, free/2)
		}
		if s.budget = free - s.spare - s.underWay; bytes > s.budget {
			return fault.Local.Errorf("a download of %d bytes does not fit: %s has %d bytes free, and %d must stay so", bytes, s.dir, free, s.spare).
				WithHint("make room, for instance with bobr-store gc")
		}
	}
	s.budget -= bytes
	s.underWay += bytes
	return nil
}
