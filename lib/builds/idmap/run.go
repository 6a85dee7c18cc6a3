package idmap

import (
	"context"
	"os"
	"strconv"
)

// Run calls work with the privilege to read and set logical owners.
//
// For root, and where the kernel grants no user namespace or one without capabilities, that is
// a plain call. Otherwise the whole command is started again, with the same arguments and streams,
// as root of a user namespace, where its own call of Run does the work.
//
// So a command calls Run before it prints or changes anything,
// and passes as input what it has read and could not read again (see Carried).
// Cancelling ctx cancels the work. The result is then an ExitStatus, even after success, which
// the command returns as it is.
func Run(ctx context.Context, input []byte, work func(context.Context) error) error {
	switch {
	case outer != nil:
		return outer.run(ctx, work)
	case os.Geteuid() == 0:
		return work(ctx)
	default:
		return runInNamespace(ctx, input, work)
	}
}

// Carried returns the input given to Run, in the process that Run started.
func Carried() (input []byte, ok bool) {
	if outer == nil {
		return nil, false
	}
	return outer.input, true
}

// ExitStatus is the exit code of a command that Run started, which has already explained itself.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// ExitCode is the code with which this process should end, printing nothing more.
func (s ExitStatus) ExitCode() int { return int(s) }

// outer is set in the process that Run started.
var outer *outerProcess

// outerProcess is the end of a pipe from the user's own process. It carries a byte once the ids
// are mapped, the input with its length, and a byte to cancel; it closes when that process dies.
type outerProcess struct {
	pipe  *os.File
	input []byte
}

// run learns of an interrupt through the pipe and not by a forwarded signal, because Ctrl-C
// reaches both processes and would then count as two.
func (o *outerProcess) run(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for {
			if _, err := o.pipe.Read(make([]byte, 1)); err != nil {
				break
			}
			cancel()
		}
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Kill() // the outer process was killed, so this one ends too
		}
	}()
	return work(ctx)
}
