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
	"bobr/lib/fault"
)

// A supervisor is a process between the realiser and one program. Landlock cannot be undone,
// so it needs a process to apply to; and the supervisor's children are that program's alone, so
// it can kill them all, even after the realiser has died.
const supervisorRole = "bobr-command-supervisor"

type request struct {
	Program, Dir       string
	Argv, Env          []string
	Search             string   // its PATH
	Readable, Writable []string // beside the system's own directories
}

type reply struct {
	Failure  string // completes "PROGRAM …"; empty after exit 0
	Confined bool
	Usage    *usage // nil if the program could not be traced
	// ClosedInstallation is X if the program is X/bin/NAME and it could not read X.
	ClosedInstallation string
}

func init() { helper.Serve(supervisorRole, supervise) }

func supervise(ctx context.Context, req *request) (rep reply) {
	var err error
	if rep.Confined, err = confine(req); err != nil {
		rep.Failure = "could not be confined: " + err.Error()
	} else if rep.Usage, err = runProgram(ctx, req); err != nil {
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

func runProgram(ctx context.Context, req *request) (*usage, error) {
	null, err := os.Open(os.DevNull)
	if err == nil {
		defer null.Close()
		err = os.Chdir(req.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("could not start: %w", err)
	}
	record, err := runTraced(ctx, req, null)
	if errors.Is(err, fault.Unsupported) {
		return nil, runUntraced(ctx, req, null)
	}
	if err != nil {
		return nil, fmt.Errorf("could not start: %w", err)
	}
	return usageOf(record, req), helper.Ending(record.Status)
}

func runUntraced(ctx context.Context, req *request, null *os.File) error {
	program, err := os.StartProcess(req.Program, req.Argv, &os.ProcAttr{
		Env: req.Env, Files: []*os.File{null, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer killLeftovers(program.Pid)
	defer context.AfterFunc(ctx, func() { _ = program.Kill() })()
	return helper.Await(program.Pid)
}
