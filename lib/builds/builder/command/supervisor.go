package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"bobr/lib/builds/builder/helper"
)

// A supervisor is a process between the realiser and one program. Landlock cannot be undone,
// so it needs a process to apply to; and the supervisor's children are that program's alone, so
// it can kill them all, even after the realiser has died.
const supervisorRole = "bobr-command-supervisor"

type request struct {
	Program, Dir       string
	Argv, Env          []string
	Readable, Writable []string // beside the system's own directories
}

type reply struct {
	Failure  string // completes "PROGRAM …"; empty after exit 0
	Confined bool
	// ClosedInstallation is X if the program is X/bin/NAME and it could not read X.
	ClosedInstallation string
}

func init() { helper.Serve(supervisorRole, supervise) }

func supervise(ctx context.Context, req *request) (rep reply) {
	var err error
	if rep.Confined, err = confine(req); err != nil {
		rep.Failure = "could not be confined: " + err.Error()
	} else if err := runProgram(ctx, req); err != nil {
		rep.Failure, rep.ClosedInstallation = err.Error(), closedInstallation(req.Program)
	}
	return rep
}

// closedInstallation relies on the supervisor being confined just as the program was.
func closedInstallation(program string) string {
	program, err := filepath.EvalSymlinks(program)
	bin := filepath.Dir(program)
	if err != nil || !filepath.IsAbs(bin) || filepath.Base(bin) != "bin" {
		return ""
	}
	if _, err := os.ReadDir(bin); !errors.Is(err, fs.ErrPermission) {
		return ""
	}
	return filepath.Dir(bin)
}

func runProgram(ctx context.Context, req *request) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer null.Close()
	program, err := os.StartProcess(req.Program, req.Argv, &os.ProcAttr{
		Dir: req.Dir, Env: req.Env, Files: []*os.File{null, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer killLeftovers(program.Pid)
	defer context.AfterFunc(ctx, func() { _ = program.Kill() })()
	return helper.Await(program.Pid)
}
