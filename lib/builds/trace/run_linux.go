package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

// stragglerWait is how long, in milliseconds, the command's other processes may take to end after it.
const stragglerWait = 50

// Run runs the command to its end, passing on the signals that this process gets meanwhile.
// An error means that it was not started: unless it is a StartError, because it cannot be traced here.
func Run(cmd *Command) (*Record, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	o, err := newObserver(cmd)
	if err != nil {
		return nil, err
	}
	printed, err := capture(cmd.Stdout, cmd.Stderr)
	if err != nil {
		return nil, err
	}
	defer printed.close()
	signals := catchSignals()
	defer signals.release()

	child := &child{cmd: cmd, observer: o, printed: printed, signals: signals}
	ended := make(chan error)
	go onDisposableThread(func() { ended <- child.run() })
	err = <-ended
	if child.listener == nil {
		return nil, err
	}
	defer unix.Close(child.listener.fd) //nolint:errcheck // nothing was written
	alone := child.awaitOthers()
	child.listener.stop(cmd.Stdin)
	if err != nil {
		return nil, err
	}

	printed.finish(alone)
	if !alone {
		o.refuse(Daemon, "a process outlived the command")
		startKeeper(child.listener.fd, printed)
	}
	if signals.caught.Load() {
		o.refuse(Interrupted, "a signal arrived")
	}
	o.takePrinted(printed)
	o.finish()
	o.Status = child.status
	return &o.Record, nil
}

// Check returns a fault.Unsupported if tracing is plainly impossible here. Kernels before 5.8
// do not say when the last filtered process has ended.
func Check() error {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	release := unix.ByteSliceToString(name.Release[:])
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major < 5 || major == 5 && minor < 8 {
		return fault.Unsupported.Errorf("tracing needs Linux 5.8, and this is %s", release)
	}
	if err := unix.Access("/proc/self/fd", unix.R_OK); err != nil {
		return fault.Unsupported.Errorf("tracing needs /proc: %w", err)
	}
	action := uint32(unix.SECCOMP_RET_USER_NOTIF)
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action))); errno != 0 {
		return fault.Unsupported.Errorf("tracing needs seccomp: %w", errno)
	}
	if _, err := unix.ProcessVMReadv(os.Getpid(), nil, nil, 0); err != nil {
		return fault.Unsupported.Errorf("tracing needs process_vm_readv: %w", err)
	}
	return nil
}

// onDisposableThread calls do on a thread that ends afterwards. The main thread never does.
func onDisposableThread(do func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		do()
		return
	}
	defer runtime.UnlockOSThread()
	done := make(chan struct{})
	go onDisposableThread(func() {
		close(done)
		do()
	})
	<-done
}

// child is the command's first process, and the filtered thread that starts it.
type child struct {
	cmd      *Command
	observer *observer
	printed  *streams
	signals  *signals

	thread   int
	listener *listener
	status   syscall.WaitStatus
}

func (c *child) run() error {
	pid, err := c.start()
	if err != nil {
		return err
	}
	c.printed.start()
	stopForwarding := c.signals.forwardTo(pid)
	// The process is reaped only when no signal can be sent to its id any more.
	for errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	stopForwarding()
	_, err = syscall.Wait4(pid, &c.status, 0, nil)
	return err
}

func (c *child) start() (pid int, err error) {
	// From fork to exec this thread cannot be preempted, while the exec waits for the
	// listener. So that needs a second processor, and nothing may stop the world.
	runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0)))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	awaitCollector()

	c.thread = unix.Gettid()
	c.observer.ownThread = uint32(c.thread)
	files := c.descriptors()
	fd, err := installFilter(buildFilter(c.observer.watched, c.cmd.Conventional, c.cmd.Conventional && c.printed.merged()))
	if err != nil {
		return 0, fault.Unsupported.Errorf("the kernel refuses to trace commands: seccomp: %w", err)
	}
	listening := make(chan error)
	go func() { // on another thread: this one's calls may be held from now on
		var err error
		c.listener, err = listen(fd, c.observer.see)
		listening <- err
	}()
	if err := <-listening; err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	// Without a listener its calls would fail in ways that no program expects, so it dies with us.
	attributes := &syscall.ProcAttr{Env: c.cmd.Env, Files: files, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: c.cmd.OwnGroup}}
	pid, err = syscall.ForkExec(c.cmd.Path, c.cmd.Args, attributes)
	if err != nil {
		return 0, &StartError{fs.PathError{Op: "run", Path: c.cmd.Path, Err: err}}
	}
	return pid, nil
}

// awaitCollector returns when the collector, which is switched off, has nothing left to do. A cycle may
// have been about to start, and a cycle that has ended still visits every processor.
func awaitCollector() {
	runtime.GC()                                // runs after any cycle that was due
	runtime.ReadMemStats(new(runtime.MemStats)) // stops the world, so it waits for that visit
}

// descriptors lists the inherited ones too, or ForkExec could use their numbers for its own ends.
func (c *child) descriptors() []uintptr {
	const closed = ^uintptr(0)
	stdout, stderr := c.printed.inlets()
	files := []uintptr{c.cmd.Stdin.Fd(), stdout, stderr}
	for _, fd := range c.observer.inherited {
		for len(files) < fd {
			files = append(files, closed)
		}
		files = append(files, uintptr(fd))
	}
	return files
}

// awaitOthers reports whether the command left no process behind. Our own thread counts until it has ended.
func (c *child) awaitOthers() bool {
	for {
		threadEnded := unix.Tgkill(os.Getpid(), c.thread, 0) != nil
		if deserted(c.listener.fd, stragglerWait) {
			return true
		}
		if threadEnded {
			return false
		}
	}
}
