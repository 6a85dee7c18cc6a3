package trace

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// stream carries what the command prints to its destination, and keeps a copy.
type stream struct {
	inlet       int      // the command's end, until it has started
	outlet      *os.File // ours
	destination *os.File
	done        chan struct{}

	kept     []byte
	overflow bool
	err      error
}

// streams is stdout and stderr, or one stream for both if they go to one file.
type streams struct{ all []*stream }

func capture(stdout, stderr *os.File) (*streams, error) {
	destinations := []*os.File{stdout, stderr}
	if SameFile(stdout, stderr) {
		destinations = destinations[:1]
	}
	s := &streams{}
	for _, destination := range destinations {
		outlet, inlet, err := openChannel(destination)
		if err != nil {
			s.close()
			return nil, err
		}
		_ = unix.SetNonblock(outlet, true) // so that a deadline can end a read
		s.all = append(s.all, &stream{inlet: inlet, outlet: os.NewFile(uintptr(outlet), "output"), destination: destination})
	}
	return s, nil
}

// openChannel makes a pipe or, so that programs keep their colours, a terminal like the destination.
func openChannel(destination *os.File) (outlet, inlet int, err error) {
	size, err := unix.IoctlGetWinsize(int(destination.Fd()), unix.TIOCGWINSZ)
	if err == nil {
		return openTerminal(size)
	}
	var ends [2]int
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends[0], ends[1], err
}

func openTerminal(size *unix.Winsize) (outlet, inlet int, err error) {
	outlet, err = unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, -1, err
	}
	number, numberErr := unix.IoctlGetUint32(outlet, unix.TIOCGPTN)
	settings, settingsErr := unix.IoctlGetTermios(outlet, unix.TCGETS)
	err = errors.Join(numberErr, settingsErr, unix.IoctlSetPointerInt(outlet, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(outlet, unix.TIOCSWINSZ, size))
	if err == nil {
		settings.Oflag &^= unix.OPOST // the real terminal translates newlines
		err = unix.IoctlSetTermios(outlet, unix.TCSETS, settings)
	}
	if err == nil {
		inlet, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), unix.O_WRONLY|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return -1, -1, errors.Join(err, unix.Close(outlet))
	}
	return outlet, inlet, nil
}

func (s *streams) merged() bool { return len(s.all) == 1 }

func (s *streams) inlets() (stdout, stderr uintptr) {
	return uintptr(s.all[0].inlet), uintptr(s.all[len(s.all)-1].inlet)
}

func (s *streams) start() {
	for _, st := range s.all {
		_ = unix.Close(st.inlet)
		st.inlet, st.done = -1, make(chan struct{})
		go st.pump()
	}
}

func (st *stream) pump() {
	defer close(st.done)
	buf := make([]byte, 32<<10)
	for st.err == nil {
		n, err := st.outlet.Read(buf)
		st.pass(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			st.drain(buf)
		}
		if err != nil {
			return
		}
	}
	_ = st.outlet.Close() // the command's next write fails, as ours did
}

// drain passes on what is waiting, though no more than a pipe can hold: a daemon may never stop writing.
func (st *stream) drain(buf []byte) {
	const largestPipe = 1 << 20
	raw, err := st.outlet.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < largestPipe; {
			n, _ := unix.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			st.pass(buf[:n])
			total += n
		}
	})
}

func (st *stream) pass(data []byte) {
	st.overflow = st.overflow || len(st.kept)+len(data) > MaxPrinted
	if st.overflow {
		st.kept = nil
	} else {
		st.kept = append(st.kept, data...)
	}
	if st.err == nil {
		st.err = WriteAll(st.destination, data)
	}
}

// finish returns when all that the command printed has been passed on.
func (s *streams) finish(writersEnded bool) {
	for _, st := range s.all {
		if !writersEnded {
			_ = st.outlet.SetReadDeadline(time.Now())
		}
		<-st.done
	}
}

func (s *streams) close() {
	for _, st := range s.all {
		_ = st.outlet.Close()
		if st.inlet >= 0 {
			_ = unix.Close(st.inlet)
		}
	}
}

func (o *observer) takePrinted(s *streams) {
	for _, st := range s.all {
		if st.overflow {
			o.refuse(TooLarge, "it printed more than 32 MiB")
		}
		if st.err != nil {
			o.WriteError = st.err
			o.refuse(Interrupted, "its output could not be written")
		}
	}
	switch {
	case !s.merged():
		o.Stdout, o.Stderr = s.all[0].kept, s.all[1].kept
	case o.cmd.Conventional && !o.wroteStdout:
		o.Stderr = s.all[0].kept
	default:
		o.Stdout, o.Merged = s.all[0].kept, true
	}
}
