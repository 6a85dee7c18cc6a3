package trace

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// harmlessCalls name no path and reach nothing outside the command. Every call that is
// not listed is held, so one that a later kernel adds becomes an Obstacle.
var harmlessCalls = [...]uint32{
	// memory
	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC, unix.SYS_MINCORE,
	unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL, unix.SYS_MEMBARRIER, unix.SYS_MSEAL,
	unix.SYS_MBIND, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_MEMFD_CREATE, unix.SYS_MAP_SHADOW_STACK,
	unix.SYS_PKEY_ALLOC, unix.SYS_PKEY_FREE, unix.SYS_PKEY_MPROTECT,
	// processes and threads
	unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_PIDFD_OPEN,
	unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV, unix.SYS_FUTEX_WAKE, unix.SYS_FUTEX_WAIT, unix.SYS_FUTEX_REQUEUE,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_GET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_PRCTL, unix.SYS_PERSONALITY,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_SETPGID, unix.SYS_GETSID, unix.SYS_SETSID,
	unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_GETGROUPS,
	unix.SYS_CAPGET, unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_PRLIMIT64, unix.SYS_GETRUSAGE, unix.SYS_TIMES,
	unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_SETPARAM,
	unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN,
	unix.SYS_SCHED_GETATTR, unix.SYS_SCHED_SETATTR, unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_GET, unix.SYS_IOPRIO_SET,
	// signals
	unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGPENDING, unix.SYS_RT_SIGTIMEDWAIT,
	unix.SYS_SIGALTSTACK, unix.SYS_SIGNALFD4, unix.SYS_TGKILL, unix.SYS_TKILL, unix.SYS_RESTART_SYSCALL,
	// the clock, random numbers and the machine, which most programs ask for and few depend on
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
	unix.SYS_GETITIMER, unix.SYS_SETITIMER, unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETTIME,
	unix.SYS_TIMER_GETOVERRUN, unix.SYS_TIMER_DELETE, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_SETTIME, unix.SYS_TIMERFD_GETTIME,
	unix.SYS_GETRANDOM, unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETCPU, unix.SYS_GETCWD,
	// descriptors
	unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_PIPE2, unix.SYS_SOCKETPAIR, unix.SYS_EVENTFD2, unix.SYS_PPOLL, unix.SYS_PSELECT6,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_FADVISE64, unix.SYS_READAHEAD,
	unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC, unix.SYS_SYNCFS, unix.SYS_SYNC_FILE_RANGE, unix.SYS_FSTATFS,
	unix.SYS_FGETXATTR, unix.SYS_FLISTXATTR, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT,
}

// transferCalls move data through the descriptor in their first argument.
var transferCalls = [...]uint32{
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
	unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
	unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_VMSPLICE, unix.SYS_FLOCK, unix.SYS_SHUTDOWN,
}

// A traced process finds out that it is one by asking for the group of this impossible process.
const (
	probePID    = 0xb0b2cac4
	probeAnswer = unix.EALREADY
)

// Active reports whether this process is being traced by Run.
func Active() bool {
	_, _, errno := unix.RawSyscall(unix.SYS_GETPGID, probePID, 0, 0)
	return errno == probeAnswer
}

type program = []unix.SockFilter

const (
	allow = unix.SECCOMP_RET_ALLOW
	hold  = unix.SECCOMP_RET_USER_NOTIF
)

// Offsets in struct seccomp_data. An argument's is that of its low half.
const (
	callOffset = 0
	archOffset = 4
	argsOffset = 16
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func loadArg(i uint32) unix.SockFilter { return load(argsOffset + 8*i) }

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func jump(test uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

// ifAmong runs body, which must end in a verdict, if the loaded word is one of values.
func ifAmong(values []uint32, body ...unix.SockFilter) (code program) {
	for i, value := range values {
		code = append(code, jump(unix.BPF_JEQ, value, len(values)-1-i, 0))
	}
	code[len(code)-1].Jf = uint8(len(body))
	return append(code, body...)
}

// ifArgAmong gives a verdict if one of the arguments is among values, and otherwise allows the call.
func ifArgAmong(values []uint32, action uint32, args ...uint32) (code program) {
	for _, arg := range args {
		code = append(append(code, loadArg(arg)), ifAmong(values, verdict(action))...)
	}
	return append(code, verdict(allow))
}

// unlessDescriptorOnly allows the stat of an open file, which is how the C library spells fstat.
func unlessDescriptorOnly(flagsArg uint32) program {
	const workingDirectory = 1<<32 + unix.AT_FDCWD
	return program{
		loadArg(0), jump(unix.BPF_JEQ, workingDirectory, 2, 0),
		loadArg(flagsArg), jump(unix.BPF_JSET, unix.AT_EMPTY_PATH, 1, 0),
		verdict(hold), verdict(allow),
	}
}

// buildFilter holds what names a path, and any use of the watched descriptors.
func buildFilter(watched []uint32, conventional, watchStdout bool) program {
	written := watched
	if watchStdout {
		written = append(slices.Clone(watched), 1)
	}
	onDescriptor := slices.Concat(transferCalls[:], legacyDescriptorCalls[:],
		[]uint32{unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_FCNTL, unix.SYS_IOCTL, unix.SYS_LSEEK, unix.SYS_FSTAT})
	code := slices.Concat(
		program{load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0), verdict(hold), load(callOffset)},
		ifAmong(heldAtOnce[:], verdict(hold)),
		ifAmong(onDescriptor, ifArgAmong(watched, hold, 0)...),
		ifAmong([]uint32{unix.SYS_WRITE, unix.SYS_WRITEV}, ifArgAmong(written, hold, 0)...),
		ifAmong([]uint32{unix.SYS_MMAP}, ifArgAmong(watched, hold, 4)...),
		ifAmong([]uint32{unix.SYS_SENDFILE, unix.SYS_TEE}, ifArgAmong(written, hold, 0, 1)...),
		ifAmong([]uint32{unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE}, ifArgAmong(written, hold, 0, 2)...),
		ifAmong([]uint32{unix.SYS_RT_SIGACTION}, ifArgAmong([]uint32{uint32(unix.SIGCHLD)}, hold, 0)...),
		ifAmong([]uint32{unix.SYS_GETPGID}, ifArgAmong([]uint32{probePID}, unix.SECCOMP_RET_ERRNO|uint32(probeAnswer), 0)...),
		ifAmong([]uint32{unix.SYS_IO_URING_SETUP}, verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))),
	)
	if conventional {
		code = append(code, ifAmong([]uint32{unix.SYS_NEWFSTATAT}, unlessDescriptorOnly(3)...)...)
	}
	return append(code, allowOnly(slices.Concat(harmlessCalls[:], legacyHarmlessCalls[:]))...)
}

// allowOnly tests runs of consecutive numbers, since the kernel takes time to compile each instruction.
func allowOnly(calls []uint32) (code program) {
	slices.Sort(calls)
	var runs [][2]uint32
	for _, call := range calls {
		if last := len(runs) - 1; last >= 0 && runs[last][1]+1 == call {
			runs[last][1] = call
		} else {
			runs = append(runs, [2]uint32{call, call})
		}
	}
	for i, run := range runs {
		toHold := 2 * (len(runs) - 1 - i)
		code = append(code, jump(unix.BPF_JGE, run[0], 0, toHold+1), jump(unix.BPF_JGT, run[1], 0, toHold+1))
	}
	return append(code, verdict(hold), verdict(allow))
}

// installFilter filters this thread and its future children, and returns the descriptor on which their calls arrive.
func installFilter(code program) (int, error) {
	install := func(flags uintptr) (int, error) {
		prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
		if errno != 0 {
			return -1, errno
		}
		return int(fd), nil
	}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	fd, err := install(flags)
	if errors.Is(err, unix.EINVAL) { // before Linux 5.19
		flags = 0
		fd, err = install(flags)
	}
	if !errors.Is(err, unix.EACCES) {
		return fd, err
	}
	// Only an administrator may filter programs that could still gain privileges.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	return install(flags)
}
