package disk

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// LinkOpen makes p a further name of the very file that r reads, whatever became of its first name.
func (p Place) LinkOpen(r *Reader) error {
	return p.call("link", func(dirfd int) error {
		err := unix.Linkat(r.fd, "", dirfd, p.Name, unix.AT_EMPTY_PATH)
		if errors.Is(err, unix.ENOENT) { // before Linux 6.10 that form needs a privilege
			return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(r.fd), dirfd, p.Name, unix.AT_SYMLINK_FOLLOW)
		}
		return err
	})
}
