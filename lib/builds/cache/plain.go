package cache

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
)

// Bypassing declines a command without looking it up, for a caller that wants it run whatever is stored.
func (c *Cache) Bypassing(ctx context.Context, cmd Command) (Outcome, error) {
	j, err := c.newJob(ctx, cmd)
	if err != nil {
		return Outcome{}, err
	}
	return j.outcome(Declined, nil), nil
}

// RunPlainly is Become for a caller that goes on afterwards. It runs the declined cmd as a child, and sets Status.
func (o *Outcome) RunPlainly(ctx context.Context, cmd Command) error {
	if err := cmd.beforeRun(); err != nil {
		return err
	}
	run := func(program string, args []string) error {
		child := &exec.Cmd{Path: program, Args: args, Env: o.env, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr}
		if err := child.Start(); err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })()
		if err := child.Wait(); child.ProcessState == nil {
			return err
		}
		o.Status, _ = child.ProcessState.Sys().(syscall.WaitStatus)
		return nil
	}
	err := run(o.program, o.args)
	if errors.Is(err, syscall.ENOEXEC) {
		return run(throughShell(o.program, o.args))
	}
	return err
}

func (cmd *Command) beforeRun() error {
	if cmd.BeforeRun == nil {
		return nil
	}
	return cmd.BeforeRun()
}

// SearchPath returns the directories of PATH in env, without those of the links that Environment makes.
func SearchPath(env []string) []string {
	_, dirs := withoutLinks(env)
	return dirs
}
