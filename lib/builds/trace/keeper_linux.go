package trace

import (
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"bobr/lib/fdlimit"
)

// keeperName is argv[0] of this program when it is started to serve what a command
// left running. A filter cannot be lifted, and without a listener the held calls fail.
const keeperName = "bobr-trace-keeper"

// The keeper's descriptors: the listener, and then an outlet and a destination for each stream.
const (
	keeperListener = 3
	keeperStreams  = 4
)

func init() {
	if len(os.Args) > 0 && os.Args[0] == keeperName {
		keep(len(os.Args) - 1)
		unix.Exit(0)
	}
}

// startKeeper hands the listener and the streams to a process that holds nothing else of the caller's.
func startKeeper(listener int, printed *streams) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	args, files := []string{keeperName}, []uintptr{null.Fd(), null.Fd(), null.Fd(), uintptr(listener)}
	for _, st := range printed.all {
		if st.err == nil {
			args, files = append(args, "stream"), append(files, st.outlet.Fd(), st.destination.Fd())
		}
	}
	// If this fails, the daemon's calls will.
	_, _ = syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Dir: "/", Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
}

func keep(streams int) {
	for _, fd := range fdlimit.Inherited() {
		if fd >= keeperStreams+2*streams {
			_ = unix.Close(fd)
		}
	}
	var copies sync.WaitGroup
	for i := range uintptr(streams) {
		outlet, destination := os.NewFile(keeperStreams+2*i, "outlet"), os.NewFile(keeperStreams+2*i+1, "destination")
		copies.Go(func() {
			defer outlet.Close()
			defer destination.Close()
			_, _ = io.Copy(struct{ io.Writer }{destination}, struct{ io.Reader }{outlet}) // not by splice, which holds the pipe's lock
		})
	}
	if _, err := listen(keeperListener, restartAfterChildSignal); err == nil {
		deserted(keeperListener, -1)
	}
	copies.Wait()
}
