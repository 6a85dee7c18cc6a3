// Package helper starts the running program again in a narrow role, for work that needs a
// process of its own, so that there is no second program to install.
//
// Requests and replies are JSON on the helper's stdin and stdout. When its stdin closes, because
// the caller gave up or died, the helper kills what it started and exits.
package helper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a running helper.
type Process struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// Start starts a helper with an empty environment, in a session of its own so that a
// terminal neither signals it nor is open to it. Some package must Serve the role.
func Start(role string, stderr io.Writer, attr *syscall.SysProcAttr) (*Process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	attr.Setsid = true
	cmd := &exec.Cmd{Path: self, Args: []string{role}, Env: []string{}, Dir: "/", Stderr: stderr, SysProcAttr: attr}
	cmd.WaitDelay = time.Minute // for stderr, should a process that escaped hold it open
	requests, requestsErr := cmd.StdinPipe()
	replies, repliesErr := cmd.StdoutPipe()
	if err := errors.Join(requestsErr, repliesErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Process{cmd: cmd, requests: requests, replies: json.NewDecoder(replies)}, nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this very program after an upgrade
	}
	return os.Executable()
}

// Call sends one request and reads its reply. After an error the helper has exited.
func (p *Process) Call(ctx context.Context, request, reply any) error {
	stop := context.AfterFunc(ctx, func() { _ = p.requests.Close() })
	err := json.NewEncoder(p.requests).Encode(request)
	if err == nil {
		err = p.replies.Decode(reply)
	}
	if !stop() {
		_ = p.Close() // its status only repeats the cancellation
		return context.Cause(ctx)
	}
	if err != nil {
		if exit := p.Close(); exit != nil {
			err = exit
		}
		return fmt.Errorf("%s ended early: %w", p.cmd.Args[0], err)
	}
	return nil
}

// Close ends the helper and waits for it.
func (p *Process) Close() error {
	_ = p.requests.Close() // Call may have closed it
	return p.cmd.Wait()
}
