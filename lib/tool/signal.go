package tool

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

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
