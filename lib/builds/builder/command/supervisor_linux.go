package command

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/idmap"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

func asUser(attr *syscall.SysProcAttr) { idmap.AsUser(attr) }

// confine makes this process a subreaper, and restricts it and its descendants to
// the files of the request. It reports whether the kernel has Landlock to do the latter.
func confine(req *request) (bool, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return false, err
	}
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return false, nil //nolint:nilerr // absent or switched off
	}
	writable := landlock.RWDirs(req.Writable...)
	if abi >= 2 {
		writable = writable.WithRefer() // asking the first version for this would switch every rule off
	}
	rules := []landlock.Rule{
		writable,
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	}
	for _, path := range append(systemPaths(), req.Readable...) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path))
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	// Later versions add rules for ioctl and sockets, which bring no file into a build.
	return true, landlock.V3.BestEffort().RestrictPaths(rules...)
}

// runTraced must be called on the main thread, which is the one that inherits orphans.
func runTraced(ctx context.Context, req *request, null *os.File) (record *trace.Record, err error) {
	defer killLeftovers(0)
	childEnded, ended := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(childEnded, unix.SIGCHLD)
	go func() {
		defer close(ended)
		record, err = trace.Run(&trace.Command{
			Path: req.Program, Args: req.Argv, Env: req.Env, Stdin: null, Stdout: os.Stderr, Stderr: os.Stderr,
			SearchPath: filepath.SplitList(req.Search), PastObstacles: true, OwnGroup: true,
			Digest: func(string, disk.Stat) (object.Digest, error) { return object.Digest{}, nil }, // only paths matter here
		})
	}()
	for {
		select {
		case <-ended:
			return record, err
		case <-childEnded:
			reapOrphans()
		case <-ctx.Done():
			killLeftovers(0) // again and again, since the program may not have started yet
			time.Sleep(time.Millisecond)
		}
	}
}

// reapOrphans leaves the program itself alone, which is the child of another thread.
func reapOrphans() {
	for pid := 1; pid > 0; {
		pid, _ = unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil)
	}
}

// killLeftovers kills this process's children, and then those that it inherits from them, until
// none is left. Only a process that wait4 knows as a running child is signalled, and its id
// cannot pass to another before this process reaps it.
func killLeftovers(int) {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid > 0 {
			continue
		}
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && pid > 0 {
				if ended, err := unix.Wait4(pid, nil, unix.WNOHANG, nil); ended == 0 && err == nil {
					_ = unix.Kill(pid, unix.SIGKILL)
				}
			}
		}
		time.Sleep(time.Millisecond)
	}
}
