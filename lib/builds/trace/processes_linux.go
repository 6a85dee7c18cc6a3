package trace

import (
	"encoding/binary"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// seeProcess handles the calls that may reach beyond the command's own processes.
func (o *observer) seeProcess(c *call) bool {
	switch c.number {
	case unix.SYS_UMASK:
		o.UsedUmask = true
	case unix.SYS_RT_SIGACTION:
	case unix.SYS_SOCKET:
		const typeMask = 0xf
		if c.args[0] != unix.AF_UNIX {
			o.refuse(Network, "it opened a socket")
		} else if c.args[1]&typeMask == unix.SOCK_DGRAM {
			o.refuse(OtherProcess, "it opened a datagram socket")
		}
	case unix.SYS_CONNECT:
		o.connect(c)
	case unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		o.refuse(OtherProcess, "it listened on a socket")
	case unix.SYS_KILL:
		if pid := max(c.fd(0), -c.fd(0)); !o.isOurs(pid) {
			o.refuse(OtherProcess, "it signalled a process")
		}
	case unix.SYS_PIDFD_SEND_SIGNAL:
		if c.args[1] != 0 && !o.isOurs(numberIn(c.proc("fdinfo/"+strconv.Itoa(c.fd(0))), "Pid")) {
			o.refuse(OtherProcess, "it signalled a process")
		}
	case unix.SYS_SETUID, unix.SYS_SETREUID, unix.SYS_SETRESUID:
		o.keepsID(c, os.Geteuid(), c.number == unix.SYS_SETUID)
	case unix.SYS_SETGID, unix.SYS_SETREGID, unix.SYS_SETRESGID:
		o.keepsID(c, os.Getegid(), c.number == unix.SYS_SETGID)
	default:
		return false
	}
	return true
}

// keepsID accepts setting the effective id to what it is, as posix_spawn does.
func (o *observer) keepsID(c *call, id int, oneArgument bool) {
	const unchanged = -1
	wanted := c.fd(1)
	if oneArgument {
		wanted = c.fd(0)
	}
	if wanted != id && wanted != unchanged {
		o.refuse(UnknownCall, "it changed its user or group")
	}
}

// connect accepts a socket that is not there, such as that of the name service cache which the C library tries.
func (o *observer) connect(c *call) {
	const pathOffset = 2
	var address [unix.SizeofSockaddrUnix]byte
	err := c.read(c.args[1], address[:min(max(c.args[2], pathOffset), uint64(len(address)))])
	name := unix.ByteSliceToString(address[pathOffset:])
	if err != nil || name == "" {
		o.refuse(OtherProcess, "it connected to a socket")
		return
	}
	at, ok := o.resolve(c, unix.AT_FDCWD, name, follow)
	if ok && o.note(at, Found) != nil && at.now.Kind != 0 {
		o.refuse(OtherProcess, name)
	}
}

// isOurs reports whether a process belongs to the command. One that has made no held call yet is known by its parent.
func (o *observer) isOurs(pid int) bool {
	return o.processes[uint32(pid)] || o.processes[uint32(numberIn("/proc/"+strconv.Itoa(pid)+"/status", "PPid"))]
}

// numberIn reads a field of a file in /proc, or returns 0.
func numberIn(file, field string) int {
	text, _ := os.ReadFile(file)
	_, value, _ := strings.Cut(string(text), "\n"+field+":\t")
	value, _, _ = strings.Cut(value, "\n")
	number, _ := strconv.Atoi(value)
	return number
}

func programOf(c *call) string {
	program, _ := os.Readlink(c.proc("exe"))
	return path.Base(program)
}

// restartAfterChildSignal adds SA_RESTART to the SIGCHLD handler of the small shells. A signal
// can interrupt a held call, and they would take a stat that failed with EINTR for an absent file.
// They wait for children with sigsuspend, which the flag does not affect.
func restartAfterChildSignal(c *call) {
	const flagsOffset, restart = 8, 0x10000000
	if c.arch != auditArch || c.number != unix.SYS_RT_SIGACTION || c.args[1] == 0 {
		return
	}
	if name := programOf(c); name != "dash" && name != "busybox" && name != "sh" {
		return
	}
	var flags [8]byte
	if c.read(c.args[1]+flagsOffset, flags[:]) == nil {
		binary.NativeEndian.PutUint64(flags[:], binary.NativeEndian.Uint64(flags[:])|restart)
		_ = c.transfer(unix.SYS_PROCESS_VM_WRITEV, c.args[1]+flagsOffset, flags[:])
	}
}
