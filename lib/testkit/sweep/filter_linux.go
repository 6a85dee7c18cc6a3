package sweep

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"bobr/lib/testkit"
)

var (
	// changes are always steps, and onFiles only on a regular file that is open for writing.
	changes = []int32{
		unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2,
		unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_LSETXATTR,
		unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNCFS, unix.SYS_FTRUNCATE, unix.SYS_COPY_FILE_RANGE,
	}
	onFiles = []int32{unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV, unix.SYS_CLOSE}
)

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id     uint64
	pid, _ uint32
	call   int32
	_      uint32
	_      uint64
	args   [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func (n *notification) isStep() bool {
	switch {
	case n.call == unix.SYS_OPENAT:
		return n.args[2]&unix.O_CREAT != 0 || n.args[2]&unix.O_TMPFILE == unix.O_TMPFILE
	case slices.Contains(onFiles, n.call):
		descriptor := fmt.Sprintf("/proc/%d/fd/%d", n.pid, n.args[0])
		link, linkErr := os.Lstat(descriptor)
		file, fileErr := os.Stat(descriptor)
		path, _ := os.Readlink(descriptor) // an eventfd passes for a regular file, but has no path
		return linkErr == nil && fileErr == nil && link.Mode()&0o200 != 0 && file.Mode().IsRegular() && filepath.IsAbs(path)
	default:
		return true
	}
}

// launcherName is argv[0] of the test binary when it is started only to install
// the filter and become the shell. The test cannot filter a thread of its own: a
// held thread would stop its runtime, and with it the answers.
const launcherName = "bobr-sweep-launcher"

func init() {
	if os.Args[0] != launcherName {
		return
	}
	const socket = 3
	unix.CloseOnExec(socket)
	listener, err := installFilter() // on this thread, to which init is locked
	if err == nil {
		err = unix.Sendmsg(socket, []byte{0}, unix.UnixRights(listener), nil, 0)
	}
	if err == nil {
		err = unix.Exec(os.Args[1], os.Args[2:], os.Environ())
	}
	panic(err)
}

// launch starts cmd under the filter, and returns the descriptor on which its calls arrive.
func launch(cmd *exec.Cmd) (listener int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer func() { _ = unix.Close(pair[0]) }()
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(pair[1]), "socket")}
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{launcherName, cmd.Path}, cmd.Args...)
	if err := errors.Join(cmd.Start(), cmd.ExtraFiles[0].Close()); err != nil {
		return -1, err
	}
	control := make([]byte, unix.CmsgSpace(4))
	if n, _, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC); n != 1 {
		return -1, errors.Join(errors.ErrUnsupported, err, cmd.Wait())
	}
	return int(binary.NativeEndian.Uint32(control[unix.CmsgLen(0):])), nil
}

// try runs script with the fault at that step, and returns how many steps it came to.
func try(sh *testkit.Shell, script string, step int, fault Fault) (testkit.Result, int) {
	var stdout, stderr bytes.Buffer
	cmd := sh.Command(script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	listener, err := launch(cmd)
	if errors.Is(err, errors.ErrUnsupported) {
		sh.T.Skipf("the kernel cannot hand system calls to a test: %s", &stderr)
	} else if err != nil {
		sh.T.Fatal(err)
	}
	defer func() { _ = unix.Close(listener) }()
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for steps := 0; ; {
		select {
		case err := <-ended:
			if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
				sh.T.Fatalf("%s: %v", script, err)
			}
			return testkit.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}, steps
		default:
			if answer(listener, steps == step, fault) {
				steps++
			}
		}
	}
}

// answer serves one system call if any is waiting, and reports whether it was a step.
func answer(listener int, breakIt bool, fault Fault) bool {
	const patienceMs = 5
	var n notification
	ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	_, _ = unix.Poll(ready, patienceMs)
	if ready[0].Revents&unix.POLLIN == 0 || !ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) {
		return false
	}
	reply, isStep := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}, n.isStep()
	switch {
	case isStep && breakIt && fault == Kill:
		return unix.Kill(int(n.pid), unix.SIGKILL) == nil // a descendant of ours, held in its call
	case isStep && breakIt:
		reply = response{id: n.id, errno: -int32(fault)}
	}
	return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &reply) && isStep // unless a signal restarted the call
}

func ioctl[T any](fd int, request uintptr, arg *T) bool {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg)))
	return errno == 0
}

// installFilter diverts the calls of this thread and its future children to the returned descriptor.
func installFilter() (int, error) {
	calls := slices.Concat(changes, onFiles, []int32{unix.SYS_OPENAT})
	code := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for i, call := range calls {
		code = append(code, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(call), Jt: uint8(len(calls) - i)})
	}
	code = append(code,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(listener), nil
}
