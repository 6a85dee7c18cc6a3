package trace

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

const (
	// A shell parks a descriptor at 10 or above while it redirects the number.
	firstParked, parkedWatched = 10, 4
	maxWatched                 = 48 // a filter's jumps are short
)

// watchDescriptors picks the numbers at which an inherited descriptor may be found. A copy
// to any other number counts as a use, since the filter would not show what follows.
func (o *observer) watchDescriptors() error {
	o.watched = []uint32{0}
	for _, fd := range o.inherited {
		if !slices.Contains(o.cmd.Harmless, fd) {
			o.watched = append(o.watched, uint32(fd))
		}
	}
	for i := 0; i < parkedWatched && !o.cmd.Conventional; i++ {
		o.watched = append(o.watched, uint32(firstParked+i))
	}
	if len(o.watched) > maxWatched {
		return fault.Unsupported.Errorf("a command with %d inherited descriptors cannot be traced", len(o.inherited))
	}
	return nil
}

// seeDescriptor handles the calls that are held only for the watched numbers.
func (o *observer) seeDescriptor(c *call) bool {
	fd := c.fd(0)
	switch c.number {
	case unix.SYS_WRITE, unix.SYS_WRITEV:
		o.transfer(c, 0)
	case unix.SYS_SENDFILE, unix.SYS_TEE:
		o.transfer(c, 0, 1)
	case unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
		o.transfer(c, 0, 2)
	case unix.SYS_MMAP:
		if c.args[3]&unix.MAP_ANONYMOUS == 0 {
			o.transfer(c, 4)
		}
	case unix.SYS_FSTAT, unix.SYS_IOCTL:
		o.useDescriptor(c, fd, Examined)
	case unix.SYS_LSEEK:
		if c.args[1] == 0 && c.args[2] == unix.SEEK_CUR {
			o.useDescriptor(c, fd, Examined)
		} else {
			o.useDescriptor(c, fd, Read)
		}
	case unix.SYS_DUP:
		o.duplicate(c, lowestFree(c, 0))
	case unix.SYS_DUP3:
		o.duplicate(c, c.fd(1))
	case unix.SYS_FCNTL:
		if c.args[1] == unix.F_DUPFD || c.args[1] == unix.F_DUPFD_CLOEXEC {
			o.duplicate(c, lowestFree(c, c.fd(2)))
		}
	default:
		if !slices.Contains(transferCalls[:], uint32(c.number)) {
			return false
		}
		o.transfer(c, 0)
	}
	return true
}

func (o *observer) transfer(c *call, args ...int) {
	for _, arg := range args {
		if fd := c.fd(arg); fd == 1 {
			o.wroteStdout = true
		} else {
			o.useDescriptor(c, fd, Read)
		}
	}
}

func (o *observer) duplicate(c *call, to int) {
	if !slices.Contains(o.watched, uint32(to)) {
		o.useDescriptor(c, c.fd(0), Read)
	}
}

func lowestFree(c *call, from int) int {
	for fd := from; ; fd++ {
		if _, err := os.Lstat(c.procFd(fd)); err != nil {
			return fd
		}
	}
}

// useDescriptor notes a use of the caller's descriptor if that was inherited from us, and reports whether it was.
func (o *observer) useDescriptor(c *call, fd int, use Use) bool {
	if !slices.Contains(o.watched, uint32(fd)) {
		return false
	}
	if stdin := int(o.cmd.Stdin.Fd()); shares(c, fd, stdin) {
		o.Stdin |= use
		if use == Read && !isRepeatable(stdin) {
			o.refuse(Stdin, "it read a pipe, a socket or a terminal")
		}
		return true
	}
	for _, inherited := range o.inherited {
		if !slices.Contains(o.cmd.Harmless, inherited) && shares(c, fd, inherited) {
			if use == Read {
				o.refuse(Descriptor, "descriptor "+strconv.Itoa(inherited))
			}
			return true
		}
	}
	return false
}

// shares reports whether the caller's descriptor is a copy of ours or, where the kernel will not say, leads to the same file.
func shares(c *call, theirs, ours int) bool {
	const kcmpFile = 0
	order, _, errno := unix.RawSyscall6(unix.SYS_KCMP, uintptr(c.pid), uintptr(unix.Getpid()), kcmpFile, uintptr(theirs), uintptr(ours), 0)
	if errno == 0 || errno == unix.EBADF {
		return errno == 0 && order == 0
	}
	var a, b unix.Stat_t
	return unix.Stat(c.procFd(theirs), &a) == nil && unix.Fstat(ours, &b) == nil && a.Dev == b.Dev && a.Ino == b.Ino
}

// isRepeatable reports whether a descriptor is /dev/null, or a regular file that is open only for reading.
func isRepeatable(fd int) bool {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.Fstat(fd, &stat) != nil {
		return false
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		return flags&unix.O_ACCMODE == unix.O_RDONLY
	}
	return stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
}
