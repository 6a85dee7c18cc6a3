package testkit

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Down returns the URL of a server that refuses connections. Its port stays
// reserved, so no other test's server can turn up there.
func Down(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock() // or the commands of other tests would inherit the socket
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	unix.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Close(fd) })
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	address, err := unix.Getsockname(fd)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("http://127.0.0.1:", address.(*unix.SockaddrInet4).Port)
}
