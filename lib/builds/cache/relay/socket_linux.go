package relay

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

func newSocket() (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	return fd, os.NewSyscallError("socket", err)
}

// connection takes over a connected socket. An abstract one has no permissions, so each end checks the other's user.
func connection(fd int) (*os.File, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != os.Geteuid() {
		err = fault.Unauthorized.Errorf("the build's socket is held by user %d", peer.Uid)
	}
	if err == nil {
		err = unix.SetNonblock(fd, true) // so that Close ends a read
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// watch returns a descriptor that becomes readable when a process ends, or -1.
func watch(pid int) int {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1
	}
	return fd
}
