package idmap

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// These variables hold the descriptor of the pipe, before and after the ids are mapped.
const (
	unmappedVariable = "_BOBR_UNMAPPED"
	mappedVariable   = "_BOBR_MAPPED"
)

const self = "/proc/self/exe"

// init completes the start of a process that Run made. It precedes main so that every binary
// which links this package can be started that way.
func init() {
	if fd, err := strconv.Atoi(os.Getenv(unmappedVariable)); err == nil {
		// Capabilities come with an exec as root, and this process becomes root only now.
		if n, _ := unix.Read(fd, make([]byte, 1)); n == 1 {
			_ = os.Unsetenv(unmappedVariable)
			_ = syscall.Exec(self, os.Args, append(os.Environ(), mappedVariable+"="+strconv.Itoa(fd)))
		}
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}
	if fd, err := strconv.Atoi(os.Getenv(mappedVariable)); err == nil {
		_ = os.Unsetenv(mappedVariable)
		if !hasCapabilities() {
			unix.Exit(noCapabilities)
		}
		unix.CloseOnExec(fd)
		outer = &outerProcess{pipe: os.NewFile(uintptr(fd), "outer")}
		if outer.readInput() != nil {
			_ = unix.Kill(os.Getpid(), unix.SIGKILL)
		}
	}
}

// noCapabilities is the exit status, which no command has, of a process that found its namespace useless.
const noCapabilities = 99

// hasCapabilities tries one out, on a pipe that is closed to its owner. Ubuntu's AppArmor policy
// lets a user make a namespace and then denies each use of the capabilities that it seems to grant.
func hasCapabilities() bool {
	var fds [2]int
	if unix.Pipe2(fds[:], unix.O_CLOEXEC) != nil {
		return false
	}
	defer func() { _, _ = unix.Close(fds[0]), unix.Close(fds[1]) }()
	return unix.Fchmod(fds[0], 0) == nil && unix.Access("/proc/self/fd/"+strconv.Itoa(fds[0]), unix.W_OK) == nil
}

func (o *outerProcess) readInput() error {
	var size [8]byte
	if _, err := io.ReadFull(o.pipe, size[:]); err != nil {
		return err
	}
	o.input = make([]byte, binary.BigEndian.Uint64(size[:]))
	_, err := io.ReadFull(o.pipe, o.input)
	return err
}

func runInNamespace(ctx context.Context, input []byte, work func(context.Context) error) error {
	cmd, pipe, err := startMapped(ctx)
	if err != nil {
		observe.Tracef(ctx, "no user namespace, so only logical owner 0:0 is available: %v", err)
		return work(ctx)
	}
	defer pipe.Close()
	// If these writes fail the process has died, which Wait reports.
	_, _ = pipe.Write(binary.BigEndian.AppendUint64([]byte{0}, uint64(len(input))))
	_, _ = pipe.Write(input)
	defer context.AfterFunc(ctx, func() { _, _ = pipe.Write([]byte{0}) })()

	err = cmd.Wait()
	if cmd.ProcessState == nil {
		return err
	}
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case status.ExitStatus() == noCapabilities:
		observe.Tracef(ctx, "a user namespace has no capabilities here, so only logical owner 0:0 is available")
		return work(ctx)
	case !status.Signaled():
		return ExitStatus(status.ExitStatus())
	case status.Signal() == unix.SIGPIPE || status.Signal() == unix.SIGINT:
		return ExitStatus(128 + int(status.Signal()))
	default:
		return fault.Local.Errorf("the process in the user namespace ended with %w", err)
	}
}

// startMapped starts this command in a new user namespace. The process waits for the pipe.
func startMapped(ctx context.Context) (*exec.Cmd, *os.File, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	defer func() { _ = unix.Close(fds[0]) }()
	pipe := os.NewFile(uintptr(fds[1]), "inner")
	cmd := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), unmappedVariable+"="+strconv.Itoa(fds[0])),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER},
	}
	// The pipe is inherited under its own number: ExtraFiles would replace a /dev/fd/3 of the user's.
	_, err := unix.FcntlInt(uintptr(fds[0]), unix.F_SETFD, 0)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, pipe.Close())
	}
	unix.CloseOnExec(fds[0])
	if err := writeMaps(ctx, strconv.Itoa(cmd.Process.Pid)); err != nil {
		return nil, nil, errors.Join(err, pipe.Close(), cmd.Wait())
	}
	return cmd, pipe, nil
}

func writeMaps(ctx context.Context, pid string) error {
	if err := os.WriteFile("/proc/"+pid+"/setgroups", []byte("deny"), 0); err != nil {
		return err
	}
	m := subordinateMapping()
	return errors.Join(writeMap(ctx, pid, "uid", m.uids), writeMap(ctx, pid, "gid", m.gids))
}

// writeMap maps the range through the set-uid helper, or else the user's own id, which needs none.
func writeMap(ctx context.Context, pid, kind string, ids idMap) error {
	if len(ids) > 1 {
		args := []string{pid}
		for _, e := range ids {
			args = append(args, fmt.Sprint(e.logical), fmt.Sprint(e.disk), fmt.Sprint(e.count))
		}
		output, err := exec.CommandContext(context.WithoutCancel(ctx), "new"+kind+"map", args...).CombinedOutput()
		if err == nil {
			return nil
		}
		observe.Warnf(ctx, "only logical %s 0 is available: new%smap failed (%v): %s", kind, kind, err, bytes.TrimSpace(output))
	}
	return os.WriteFile("/proc/"+pid+"/"+kind+"_map", fmt.Appendf(nil, "0 %d 1\n", ids[0].disk), 0)
}

// AsUser makes a child of the process that Run started run as the user again, without
// capabilities, so that a program of the host behaves the same with or without the namespace.
func AsUser(attr *syscall.SysProcAttr) {
	if outer == nil {
		return
	}
	uid, _ := kernelMap("uid_map").toDisk(0)
	gid, _ := kernelMap("gid_map").toDisk(0)
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: int(uid), HostID: 0, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: int(gid), HostID: 0, Size: 1}}
}
