package tool

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"bobr/lib/fault"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitTemporary   = 75
	exitInterrupted = 130
	exitPipeClosed  = 141 // what a shell reports for any program ended by SIGPIPE
)

// Exit is an error that ends the program with that code and no message.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// ExitCode makes Exit one of the errors that silentCode recognises.
func (e Exit) ExitCode() int { return int(e) }

// silentCode recognises Exit, and the status of a process that the command
// handed its whole job to, which has said all there is to say.
func silentCode(err error) (int, bool) {
	if code, ok := errors.AsType[Exit](err); ok {
		return int(code), true
	}
	status, ok := err.(interface{ ExitCode() int }) // not errors.As: a wrapped status is some other program's
	if !ok {
		return 0, false
	}
	return status.ExitCode(), true
}

var errInterrupted = &fault.Error{Kind: fault.Cancelled, Err: errors.New("interrupted")}

// interrupted keeps what a verb says of where it stopped, unless that is only Go's word for it.
func interrupted(err error) error {
	if strings.HasSuffix(err.Error(), context.Canceled.Error()) {
		return fault.Cancelled.Errorf("interrupted").WithHint("%s", fault.HintOf(err))
	}
	return fault.Cancelled.Errorf("interrupted: %w", err)
}

// ExitCode is the code with which a command ends after err.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := silentCode(err); ok {
		return code
	}
	switch kind := fault.KindOf(err); {
	case kind == fault.Usage || kind == fault.Invalid:
		return exitUsage
	case kind == fault.Cancelled:
		return exitInterrupted
	case kind.Temporary():
		return exitTemporary
	}
	return exitFailed
}
