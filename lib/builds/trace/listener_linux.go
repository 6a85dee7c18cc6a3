package trace

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is a held system call: struct seccomp_notif.
type call struct {
	id      uint64
	pid     uint32 // of the thread
	_       uint32
	number  int32
	arch    uint32
	address uint64 // of the instruction
	args    [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// fd reads an argument as a descriptor.
func (c *call) fd(arg int) int { return int(int32(c.args[arg])) }

// proc is the path of one of the caller's entries in /proc.
func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.pid)) + "/" + name }

func (c *call) procFd(fd int) string { return c.proc("fd/" + strconv.Itoa(fd)) }

// transfer copies between buf and the caller's memory, by process_vm_readv or process_vm_writev.
func (c *call) transfer(direction uintptr, address uint64, buf []byte) error {
	local := unix.Iovec{Base: &buf[0], Len: uint64(len(buf))}
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(buf)}
	n, _, errno := unix.RawSyscall6(direction, uintptr(c.pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	if errno != 0 {
		return errno
	}
	if int(n) < len(buf) {
		return unix.EFAULT
	}
	return nil
}

func (c *call) read(address uint64, buf []byte) error {
	return c.transfer(unix.SYS_PROCESS_VM_READV, address, buf)
}

// readString reads a C string into buf. No step crosses a page, since the next may be unmapped.
func (c *call) readString(address uint64, buf []byte) ([]byte, error) {
	const page, step = 4096, 256
	for n := 0; n < len(buf); {
		at := address + uint64(n)
		part := buf[n:min(len(buf), n+step, n+int(page-at%page))]
		if err := c.read(at, part); err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return buf[:n+end], nil
		}
		n += len(part)
	}
	return nil, unix.ENAMETOOLONG
}

// listener lets held calls go on, each after a look at it.
type listener struct {
	fd      int
	receive int // a duplicate of fd, which stop takes away
	thread  chan int
	stopped chan struct{}
}

// listen serves the calls that arrive on fd until stop. They are seen one at a time.
func listen(fd int, see func(*call)) (*listener, error) {
	receive, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// Caller and listener then hand one processor back and forth. Linux has this since 6.6.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &listener{fd: fd, receive: receive, thread: make(chan int, 1), stopped: make(chan struct{})}
	go l.serve(see)
	return l, nil
}

func (l *listener) serve(see func(*call)) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(l.stopped)
	l.thread <- unix.Gettid()
	for c := new(call); ; {
		err := receive(l.receive, c)
		switch {
		case err == nil:
			see(c)
			resume(l.fd, c)
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ENOENT) && !deserted(l.fd, 0): // the caller got a signal meanwhile
		default:
			return
		}
	}
}

func receive(fd int, c *call) error {
	*c = call{}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(c))); errno != 0 {
		return errno
	}
	return nil
}

// resume lets a call go on. It can fail only if the caller is no longer waiting.
func resume(fd int, c *call) {
	reply := response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
	}
}

// deserted reports whether every filtered process has ended, waiting that long for it.
func deserted(fd, milliseconds int) bool {
	for {
		polled := []unix.PollFd{{Fd: int32(fd)}}
		if _, err := unix.Poll(polled, milliseconds); !errors.Is(err, unix.EINTR) {
			return polled[0].Revents&unix.POLLHUP != 0
		}
	}
}

// stop returns once no call is received and unanswered. The thread may be waiting in
// the kernel, so its descriptor is replaced by another file and a signal restarts the wait.
func (l *listener) stop(otherFile *os.File) {
	_ = unix.Dup3(int(otherFile.Fd()), l.receive, unix.O_CLOEXEC)
	_ = unix.Tgkill(unix.Getpid(), <-l.thread, unix.SIGURG) // which Go ignores
	<-l.stopped
	_ = unix.Close(l.receive)
}
