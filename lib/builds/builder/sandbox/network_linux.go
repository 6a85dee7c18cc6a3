package sandbox

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// network is an init's network namespace. Making one costs as much as the rest of a small
// build, so it is replaced only after a build has left a trace in it. Steps cannot configure
// it, and their sockets close with them; what can remain is the effect of a packet, or a Unix
// socket that was passed to itself.
type network struct{ untouched string }

func (n *network) renew() error {
	if state, err := networkState(); err == nil && state == n.untouched {
		return nil
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	return n.bringUp()
}

func (n *network) bringUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return err
	}
	n.untouched, err = networkState()
	return err
}

// networkState returns the packet counters and the list of Unix sockets.
func networkState() (string, error) {
	counters, countersErr := os.ReadFile("/proc/net/dev")
	sockets, socketsErr := os.ReadFile("/proc/net/unix")
	return string(counters) + string(sockets), errors.Join(countersErr, socketsErr)
}
