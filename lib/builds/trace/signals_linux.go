package trace

import (
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// signals keeps this process alive while the command handles a signal, since it needs the listener to clean up.
type signals struct {
	arrivals chan os.Signal
	caught   atomic.Bool
}

func catchSignals() *signals {
	s := &signals{arrivals: make(chan os.Signal, 8)}
	for _, ending := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP} {
		if !signal.Ignored(ending) {
			signal.Notify(s.arrivals, ending)
		}
	}
	return s
}

func (s *signals) release() { signal.Stop(s.arrivals) }

func (s *signals) forwardTo(pid int) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case arrived := <-s.arrivals:
				s.caught.Store(true)
				typed := (arrived == unix.SIGINT || arrived == unix.SIGQUIT) && inForeground()
				if !typed { // the terminal sends those to the command itself
					_ = unix.Kill(pid, arrived.(syscall.Signal))
				}
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// Raise ends this process by the signal that ended a command, without a core file or Go's stack dump.
func Raise(ending syscall.Signal) {
	const maskBytes = 8
	runtime.LockOSThread()
	var defaultAction [4]uint64 // struct sigaction with SIG_DFL
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(ending), uintptr(unsafe.Pointer(&defaultAction)), 0, maskBytes, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), ending)
}
