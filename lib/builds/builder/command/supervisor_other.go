//go:build !linux

package command

import (
	"context"
	"os"
	"syscall"

	"bobr/lib/builds/trace"
	"bobr/lib/fault"
)

func asUser(*syscall.SysProcAttr) {}

func confine(*request) (bool, error) { return false, nil }

// killLeftovers reaches the program's process group; orphans cannot be adopted here.
func killLeftovers(program int) { _ = syscall.Kill(-program, syscall.SIGKILL) }

func runTraced(context.Context, *request, *os.File) (*trace.Record, error) {
	return nil, fault.Unsupported.Errorf("tracing needs Linux")
}
