package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

const noAtime = 0

func cloneFile(_, _ int) error { return errors.ErrUnsupported }

func setFileTime(fd int, nanoseconds int64) error {
	at := unix.NsecToTimeval(nanoseconds)
	return unix.Futimes(fd, []unix.Timeval{at, at})
}
