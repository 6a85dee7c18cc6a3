package fdlimit

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Inherited lists, in order, the descriptors above stderr that a child would inherit.
func Inherited() (descriptors []int) {
	entries, _ := os.ReadDir("/dev/fd") // what cannot be listed is not reported
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			descriptors = append(descriptors, fd)
		}
	}
	slices.Sort(descriptors)
	return descriptors
}
