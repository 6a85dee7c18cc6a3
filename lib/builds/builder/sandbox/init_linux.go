package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/builder/helper"
)

func startInit() (_ *initProcess, err error) {
	process := new(initProcess)
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS}
	if process.Process, err = helper.Start(initRole, &process.stderr, attr); err != nil {
		return nil, refused(makingNamespaces + ": " + err.Error())
	}
	return process, nil
}

func init() { helper.Serve(initRole, new(server).build) }

// server is the state of an init. Namespaces and capabilities belong to a thread, and all of
// its methods run on the main one.
type server struct {
	ready   bool
	base    int // the mount namespace between builds
	lastPID int // the kernel's counter of process ids, or -1
	network network
}

func (s *server) build(ctx context.Context, req *request) (rep reply) {
	if os.Getpid() != 1 {
		return reply{Refusal: makingNamespaces + ": not PID 1"} // and so not free to kill every process in sight
	}
	defer context.AfterFunc(ctx, killAll)()
	logs, err := s.enter(req)
	defer closeLogs(logs)
	for i := 0; err == nil && rep.Failure == "" && i < len(req.Steps) && ctx.Err() == nil; i++ {
		s.resetPIDs()
		took, failure := runStep(ctx, &req.Steps[i], logs[2*i], logs[2*i+1])
		rep.Durations = append(rep.Durations, took.Milliseconds())
		if failure != nil {
			rep.Failure = failure.Error()
		}
	}
	if err == nil {
		err = unix.Setns(s.base, unix.CLONE_NEWNS) // unmounts all of the build's file systems
	}
	if err != nil {
		rep.Refusal = err.Error()
	}
	return rep
}

// enter moves this thread into a new sandbox, and returns each step's two logs.
func (s *server) enter(req *request) (logs []*os.File, err error) {
	if !s.ready {
		if err := s.prepare(); err != nil {
			return nil, err
		}
		s.ready = true
	}
	for _, step := range req.Steps {
		for _, path := range []string{step.Stdout, step.Stderr} {
			log, err := os.OpenFile(hostRoot+path, os.O_WRONLY, 0)
			if err != nil {
				return logs, during(usingScratch, err)
			}
			logs = append(logs, log)
		}
	}
	if err := errors.Join(unix.Unshare(unix.CLONE_NEWNS|unix.CLONE_NEWIPC), s.network.renew()); err != nil {
		return logs, during(makingNamespaces, err)
	}
	return logs, enterRoot(req)
}

func closeLogs(logs []*os.File) {
	for _, log := range logs {
		_ = log.Close() // failed writes were reported
	}
}

// prepare does what all of an init's builds have in common.
func (s *server) prepare() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return during(makingNamespaces, err)
	}
	if err := mountBase(); err != nil {
		return err
	}
	if s.base, err = unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	if s.lastPID, err = unix.Open("/proc/sys/kernel/ns_last_pid", unix.O_WRONLY|unix.O_CLOEXEC, 0); err != nil {
		s.lastPID = -1
	}
	return errors.Join(
		protectProc(),
		during(makingNamespaces, unix.Sethostname([]byte("bobr"))),
		during(makingNamespaces, unix.Setdomainname([]byte("(none)"))),
		during(makingNamespaces, s.network.bringUp()),
		during("dropping privileges", limitPrivileges()),
	)
}

// resetPIDs makes a step's process ids independent of earlier builds, where the kernel allows it.
func (s *server) resetPIDs() {
	if s.lastPID >= 0 {
		_, _ = unix.Pwrite(s.lastPID, []byte("99"), 0)
	}
}

// limitPrivileges bounds what this thread's children can have. It keeps its own capabilities,
// and having more than any step is also what closes its files under /proc to them.
func limitPrivileges() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETPCAP
	for capability := range uintptr(64) {
		if kept&(uint64(1)<<capability) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0

	// A user namespace denies the first; a kernel may lack the second.
	_ = unix.Setgroups(nil)
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	return errors.Join(
		unix.Capset(&header, &sets[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
}

// during says what was being done when err, which may be nil, happened.
func during(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
