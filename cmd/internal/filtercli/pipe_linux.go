package filtercli

import (
	"os"

	"golang.org/x/sys/unix"
)

// NarrowStdout shrinks a pipe on stdout from 64 KiB to one page. What lies in the pipe is paid for
// and stored nowhere, so this bounds what a kill loses behind a slow reader, such as a judge.
func NarrowStdout() {
	_, _ = unix.FcntlInt(os.Stdout.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize()) // fails on anything but a pipe
}
