package evaluator

import (
	"os"

	"golang.org/x/sys/unix"
)

// narrow shrinks a pipe to one page. It is no harm if that fails.
func narrow(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, os.Getpagesize()) })
	}
}
