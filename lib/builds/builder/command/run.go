package command

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"syscall"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/helper"
	"bobr/lib/builds/runlog"
	"bobr/lib/fault"
)

// transcript is how a program ended, and where its output is.
type transcript struct {
	reply
	path  string
	shown bool // the user has seen the output
}

var warnedOfNoTrace atomic.Bool

// run has a supervisor run the program, and returns when no process of it is left.
func run(ctx context.Context, job *builder.Job, req *request, output io.Writer) (transcript, error) {
	file, err := job.Raw("command")
	if err != nil {
		return transcript{}, err
	}
	job.Log(ctx, runlog.Event{Status: runlog.Running, Op: "command", Message: "running " + req.Argv[0], RawLog: file.Name()})
	attr := new(syscall.SysProcAttr)
	asUser(attr)
	supervisor, err := helper.Start(supervisorRole, logWriter{file, output}, attr)
	if err != nil {
		return transcript{}, errors.Join(err, file.Close())
	}
	var rep reply
	if err = supervisor.Call(ctx, req, &rep); err == nil {
		err = supervisor.Close()
	}
	if err == nil && !rep.Confined {
		job.Log(ctx, runlog.Event{Status: runlog.Running, Op: "command", Message: "this system has no Landlock, so undeclared inputs go unnoticed"})
	}
	if err == nil && rep.Failure == "" && rep.Usage == nil && !warnedOfNoTrace.Swap(true) {
		job.Log(ctx, runlog.Event{Level: runlog.Warn, Op: "command", Message: "commands cannot be traced here, so what they leave undeclared may go unnoticed"})
	}
	return transcript{rep, file.Name(), output != nil}, errors.Join(err, file.Close())
}

// logWriter also shows what it logs. A viewer that has gone away does not fail the build.
type logWriter struct{ log, viewer io.Writer }

func (w logWriter) Write(data []byte) (int, error) {
	if w.viewer != nil {
		_, _ = w.viewer.Write(data)
	}
	return w.log.Write(data)
}

// explain makes the error for a failed run, with a guess at what the recipe left undeclared.
func (t transcript) explain(what string) error {
	tail := builder.Tail(t.path)
	err := fault.Build.Errorf("%s\nlog: %s", what, t.path)
	if !t.shown {
		err = fault.Build.Errorf("%w%s", err.Err, tail)
	}
	var hints []string
	switch said := strings.ToLower(what + tail); {
	case strings.HasPrefix(t.Failure, "could not start") && strings.HasSuffix(t.Failure, "permission denied"):
		hints = append(hints, "the program must be executable, and an interpreter outside the system's packages must be a tool")
	case t.Confined && strings.Contains(said, "permission denied"):
		hints = append(hints, "a command reads only its inputs (by relative paths), its tools and the system's packages, and writes "+
			"only in its own directory; declare what it lacks in inputs, tools or cache_dirs (for exec: --in, --tool, --cache-dir)")
	case strings.Contains(said, "no such file") || strings.Contains(said, "not found"):
		hints = append(hints, "a command runs on copies of its inputs, with only its tools, /usr/bin and /bin on PATH; "+
			"declare what it lacks in inputs or tools (for exec: --in, --tool)")
	case t.Failure == "":
		hints = append(hints, "an output is a path relative to the command's working directory")
	}
	if t.ClosedInstallation != "" {
		hints = append(hints, "if the program needs the rest of its installation, add the tool "+t.ClosedInstallation)
	}
	return err.WithHint("%s", strings.Join(hints, "; "))
}
