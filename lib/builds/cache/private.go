package cache

import (
	"os"
	"path/filepath"

	"bobr/lib/builds/trace"
)

// notePrivacy makes the run private if other users cannot read an entry that it read or wrote.
func (r *run) notePrivacy(real string, mode uint32) {
	r.private = r.private || mode&0o004 == 0 || r.isClosed(filepath.Dir(real))
}

// isClosed reports whether a directory, or one above it, keeps other users out, as ~/.ssh does.
// The home and the directories around the working directory do not count: they are
// often closed, and hold the very sources and tools whose results are to be shared.
func (r *run) isClosed(dir string) bool {
	if r.closedDirs == nil {
		r.closedDirs = map[string]bool{"/": false}
		if home, err := os.UserHomeDir(); err == nil {
			r.closedDirs[trace.RealPath(home)] = false
		}
	}
	closed, known := r.closedDirs[dir]
	if known || within(r.place.dir, dir) || dir == filepath.Dir(dir) {
		return closed
	}
	info, err := os.Stat(dir)
	closed = err == nil && info.Mode()&0o001 == 0 || r.isClosed(filepath.Dir(dir))
	r.closedDirs[dir] = closed
	return closed
}
