package helper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Serve is called from an init function, and does nothing unless this process was started in that
// role. Then it answers requests, always on the main thread, and never returns. The context
// ends when the caller has gone.
func Serve[Request, Reply any](role string, handle func(context.Context, *Request) Reply) {
	if len(os.Args) != 1 || os.Args[0] != role {
		return
	}
	runtime.LockOSThread()
	unix.Umask(0o022)
	setCloseOnExec()
	// Catching these keeps the helper alive to clean up, and resets them for its children.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)

	ctx, cancel := context.WithCancel(context.Background())
	requests := make(chan *Request)
	go func() {
		defer close(requests)
		defer cancel()
		for in := json.NewDecoder(os.Stdin); ; {
			request := new(Request)
			if in.Decode(request) != nil {
				return
			}
			requests <- request
		}
	}()
	out := json.NewEncoder(os.Stdout)
	for request := range requests {
		if out.Encode(handle(ctx, request)) != nil {
			break
		}
	}
	syscall.Exit(0)
}

// setCloseOnExec keeps what the user's shell or Make left open from reaching the helper's children.
func setCloseOnExec() {
	dir := "/dev/fd"
	if runtime.GOOS == "linux" {
		dir = "/proc/self/fd"
	}
	entries, _ := os.ReadDir(dir) // it is there wherever Start can work
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}

// Await reaps children, orphans among them, until the one with that id ends, and returns its Ending.
func Await(pid int) error {
	for {
		var status unix.WaitStatus
		switch ended, err := unix.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, unix.EINTR) || err == nil && ended != pid:
		case err != nil:
			return fmt.Errorf("could not be awaited: %w", err)
		default:
			return Ending(syscall.WaitStatus(status))
		}
	}
}

// Ending is nil for exit status 0, and otherwise reads "exited with…" or "was killed by…".
func Ending(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return fmt.Errorf("was killed by signal %d (%v)", status.Signal(), status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exited with status %d", status.ExitStatus())
	}
	return nil
}
