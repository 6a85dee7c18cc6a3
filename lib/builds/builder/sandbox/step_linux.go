package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/builder/helper"
)

// runStep runs one step and whatever it starts to their end. An error completes "step NAME …".
func runStep(ctx context.Context, s *step, stdout, stderr *os.File) (time.Duration, error) {
	started := time.Now()
	out, outErr := pipeTo(stdout)
	diagnostics, diagnosticsErr := pipeTo(stderr)
	pid, err := 0, errors.Join(outErr, diagnosticsErr)
	if err == nil {
		pid, err = startStep(s, out.fd, diagnostics.fd)
	}
	if err != nil {
		err = fmt.Errorf("could not start: %w", err)
	} else if ctx.Err() == nil { // or else the caller's killAll may have come before this process
		err = helper.Await(pid)
	}
	killAll()
	reapAll()
	if logErr := errors.Join(out.close(), diagnostics.close()); logErr != nil {
		err = fmt.Errorf("could not be logged: %w", logErr)
	}
	return time.Since(started), err
}

func startStep(s *step, stdout, stderr int) (int, error) {
	if _, err := os.Stat(s.Cwd); err != nil {
		return 0, fmt.Errorf("cwd: %w", err)
	}
	program, err := findProgram(s)
	if err != nil {
		return 0, err
	}
	stdin, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(stdin) }()
	attr := &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{NoSetGroups: true}}
	if !s.AsRoot {
		attr.Credential.Uid, attr.Credential.Gid = buildUser, buildUser
	}
	files := []uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)}
	pid, err := syscall.ForkExec(program, s.Argv, &syscall.ProcAttr{Dir: s.Cwd, Env: s.Env, Files: files, Sys: attr})
	switch {
	case errors.Is(err, unix.ENOENT):
		return 0, fmt.Errorf("%s, or the interpreter that it names: %w", program, err)
	case err != nil:
		return 0, fmt.Errorf("%s: %w", program, err)
	}
	return pid, nil
}

func findProgram(s *step) (string, error) {
	name := s.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(s.Search) {
		if !filepath.IsAbs(dir) {
			dir = s.Cwd + "/" + dir
		}
		if info, err := os.Stat(dir + "/" + name); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return dir + "/" + name, nil
		}
	}
	return "", fmt.Errorf("no program %q in the step's PATH", name)
}

// killAll kills every other process of the PID namespace that this process is the init of.
func killAll() {
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL) // ESRCH if there is none
	}
}

func reapAll() {
	for {
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// logPipe carries a step's output to a log. Given the file itself, a step could truncate it, and
// build-user could not open /dev/stdout.
type logPipe struct {
	fd     int
	copied chan error
}

func pipeTo(log *os.File) (*logPipe, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	p := &logPipe{fd: fds[1], copied: make(chan error, 1)}
	err := errors.Join(unix.Fchmod(p.fd, 0o666), unix.SetNonblock(fds[0], true))
	go func() {
		source := os.NewFile(uintptr(fds[0]), "output")
		defer source.Close()
		_, err := io.Copy(log, source)
		p.copied <- err
	}()
	return p, err
}

// close waits for the output of processes that have all ended.
func (p *logPipe) close() error {
	if p == nil {
		return nil
	}
	return errors.Join(unix.Close(p.fd), <-p.copied)
}
