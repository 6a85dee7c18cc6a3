package testkit

import (
	"bytes"
	"errors"
	"os/exec"
	"testing"
)

// Shell runs shell lines as a user would, in a directory and a home of its own.
type Shell struct {
	T    testing.TB
	Dir  string
	Env  []string // later entries win
	User *User    // nil: the user who runs the tests
}

// Result is how a shell line ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// NewShell returns a shell with the named programs (none: all) on its PATH.
func NewShell(t testing.TB, programs ...string) *Shell {
	t.Helper()
	return &Shell{T: t, Dir: TempDir(t), Env: Env(t, programs...)}
}

// Command prepares script for "sh -eu", with args as $1, $2 and so on.
func (s *Shell) Command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-euc", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	if s.User != nil {
		cmd.SysProcAttr = s.User.Attr()
	}
	return cmd
}

// Try runs script, whatever its exit code.
func (s *Shell) Try(script string, args ...string) Result {
	s.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(script, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		s.T.Fatalf("%s: %v", script, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs script, which must succeed, and returns its stdout without the last newline.
func (s *Shell) Run(script string, args ...string) string {
	s.T.Helper()
	r := s.Try(script, args...)
	if r.Code != 0 {
		s.T.Fatalf("%s\nexit %d\n%s%s", script, r.Code, r.Stdout, r.Stderr)
	}
	return string(bytes.TrimSuffix([]byte(r.Stdout), []byte("\n")))
}
