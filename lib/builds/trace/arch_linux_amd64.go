package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var (
	// heldAtOnce are the most frequent of the held calls, which the filter tests first.
	heldAtOnce          = [...]uint32{unix.SYS_READLINK, unix.SYS_OPENAT}
	legacyHarmlessCalls = [...]uint32{
		unix.SYS_ARCH_PRCTL, unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_GETPGRP, unix.SYS_ALARM, unix.SYS_PAUSE, unix.SYS_TIME, unix.SYS_PIPE,
		unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_SIGNALFD,
	}
	legacyDescriptorCalls = [...]uint32{unix.SYS_DUP2}
)

// modernize rewrites an older call as the one that replaced it, which all architectures have.
func (c *call) modernize() {
	const here = 1<<64 + unix.AT_FDCWD
	a := c.args
	become := func(number int32, args ...uint64) {
		c.number, c.args = number, [6]uint64{}
		copy(c.args[:], args)
	}
	switch c.number {
	case unix.SYS_READLINK:
		become(unix.SYS_READLINKAT, here, a[0])
	case unix.SYS_OPEN:
		become(unix.SYS_OPENAT, here, a[0], a[1], a[2])
	case unix.SYS_CREAT:
		become(unix.SYS_OPENAT, here, a[0], unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, a[1])
	case unix.SYS_STAT:
		become(unix.SYS_NEWFSTATAT, here, a[0])
	case unix.SYS_LSTAT:
		become(unix.SYS_NEWFSTATAT, here, a[0], 0, unix.AT_SYMLINK_NOFOLLOW)
	case unix.SYS_ACCESS:
		become(unix.SYS_FACCESSAT, here, a[0], a[1])
	case unix.SYS_UNLINK:
		become(unix.SYS_UNLINKAT, here, a[0])
	case unix.SYS_RMDIR:
		become(unix.SYS_UNLINKAT, here, a[0], unix.AT_REMOVEDIR)
	case unix.SYS_MKDIR:
		become(unix.SYS_MKDIRAT, here, a[0], a[1])
	case unix.SYS_MKNOD:
		become(unix.SYS_MKNODAT, here, a[0], a[1])
	case unix.SYS_RENAME:
		become(unix.SYS_RENAMEAT, here, a[0], here, a[1])
	case unix.SYS_LINK:
		become(unix.SYS_LINKAT, here, a[0], here, a[1])
	case unix.SYS_SYMLINK:
		become(unix.SYS_SYMLINKAT, a[0], here, a[1])
	case unix.SYS_CHMOD:
		become(unix.SYS_FCHMODAT, here, a[0], a[1])
	case unix.SYS_CHOWN:
		become(unix.SYS_FCHOWNAT, here, a[0], a[1], a[2])
	case unix.SYS_LCHOWN:
		become(unix.SYS_FCHOWNAT, here, a[0], a[1], a[2], unix.AT_SYMLINK_NOFOLLOW)
	case unix.SYS_UTIME, unix.SYS_UTIMES:
		become(unix.SYS_UTIMENSAT, here, a[0], a[1])
	case unix.SYS_FUTIMESAT:
		become(unix.SYS_UTIMENSAT, a[0], a[1], a[2])
	case unix.SYS_GETDENTS:
		c.number = unix.SYS_GETDENTS64
	case unix.SYS_DUP2:
		c.number = unix.SYS_DUP3
	}
}
