package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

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

// echoTime is how long further signals, other than Ctrl-C, count as the first. timeout(1)
// signals its child and then the whole group, and a script may pass on what its group got too.
const echoTime = time.Second

// cancelOnSignal cancels at the first signal and exits at a later one.
func cancelOnSignal(cancel context.CancelCauseFunc) {
	signals := make(chan os.Signal, 4)
	// Catching SIGPIPE turns it into a write error. Ignoring it would too, but children would inherit that.
	caught := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) {
		caught = append(caught, syscall.SIGHUP)
	}
	signal.Notify(signals, caught...)
	go func() {
		var first time.Time
		for received := range signals {
			switch {
			case received == syscall.SIGPIPE:
			case first.IsZero():
				first = time.Now()
				cancel(errInterrupted)
			case received == syscall.SIGINT, time.Since(first) > echoTime:
				os.Exit(exitInterrupted)
			}
		}
	}()
}

// hints are the next steps that only the command line can suggest.
type hints struct {
	mistypedVerb func() string
	usage        string
}

func (p *Program) usageHint(line *commandLine) hints {
	name := p.Name
	if line.named {
		name += " " + line.verb.Name
	}
	return hints{
		mistypedVerb: func() string { return p.mistypedVerb(line) },
		usage:        fmt.Sprintf("usage: %s; see %s --help", p.synopsis(line.verb), name),
	}
}

func (h hints) choose(err error) string {
	kind := fault.KindOf(err)
	if kind == fault.Usage || kind == fault.Invalid || kind == fault.Missing {
		if verb := h.mistypedVerb(); verb != "" {
			return fmt.Sprintf("did you mean the verb %q?", verb)
		}
	}
	if hint := fault.HintOf(err); hint != "" {
		return hint
	}
	switch {
	case kind == fault.Usage:
		return h.usage
	case kind.Temporary():
		return "run the same command again"
	case errors.Is(err, syscall.ENOSPC):
		return "free some space, then run the same command again"
	}
	return ""
}

// finish ends the progress display, reports err and the totals, and returns the exit code.
func (c *console) finish(err error, h hints) int {
	c.stopProgress()
	code := ExitCode(err)
	if _, silent := silentCode(err); silent {
		return code
	}
	if err != nil {
		c.printError(fault.KindOf(err), err.Error(), h.choose(err), code)
	}
	c.printStats()
	return code
}

func (c *console) printError(kind fault.Kind, message, hint string, code int) {
	if os.Getenv("BOBR_ERRORS") == "json" {
		line, _ := json.Marshal(struct { // strings and an int cannot fail to encode
			Program  string     `json:"program"`
			Category fault.Kind `json:"category"`
			Message  string     `json:"message"`
			Hint     string     `json:"hint,omitempty"`
			ExitCode int        `json:"exit_code"`
		}{c.program, kind, message, hint, code})
		c.println(string(line))
		return
	}
	c.println(fmt.Sprintf("%s: error[%s]: %s", c.program, kind, message))
	if hint != "" {
		c.println("hint: " + hint)
	}
}
