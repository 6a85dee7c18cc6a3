package trace

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/fdlimit"
)

// observer builds a Record from held calls. Only the listener uses it while the command runs.
type observer struct {
	Record
	cmd       *Command
	ownThread uint32

	root             *node
	workDir          place
	changedDirectory bool // some process may be elsewhere than workDir
	nodes            int
	used             []*node
	changes          []*change

	inherited   []int
	watched     []uint32 // the descriptor numbers whose use is held
	wroteStdout bool

	processes   map[uint32]bool
	loaderOpens map[uint64]bool // the addresses at which dynamic loaders call open
	probes      map[string]*probes
	searchDirs  map[string]int // how often each directory is in SearchPath

	buf [unix.PathMax]byte
}

func newObserver(cmd *Command) (*observer, error) {
	dir, err := unix.Getwd()
	if err != nil {
		return nil, os.NewSyscallError("getcwd", err)
	}
	o := &observer{
		cmd: cmd, root: &node{Entry: Entry{Real: "/"}}, inherited: fdlimit.Inherited(),
		processes: map[uint32]bool{}, loaderOpens: map[uint64]bool{},
	}
	o.look(o.root)
	o.workDir = place{o.known(dir), "."}
	o.workDir.openedAs = "."
	o.prepareSearches()
	if err := o.watchDescriptors(); err != nil {
		return nil, err
	}
	for _, path := range cmd.Ignore {
		o.ignore(path)
	}
	return o, nil
}

// refuse records the first obstacle. From then on calls go on unseen.
func (o *observer) refuse(reason Reason, detail string) {
	if o.Obstacle == nil {
		o.Obstacle = &Obstacle{reason, detail}
	}
}

func (o *observer) gaveUp() bool {
	return o.Obstacle != nil && (!o.cmd.PastObstacles || o.nodes > MaxPaths)
}

func (o *observer) see(c *call) {
	if c.pid == o.ownThread {
		return
	}
	restartAfterChildSignal(c)
	if o.gaveUp() {
		return
	}
	if c.arch != auditArch {
		o.refuse(UnknownCall, "a program for another architecture")
		return
	}
	o.processes[c.pid] = true
	c.modernize()
	if !o.seeLookup(c) && !o.seeChange(c) && !o.seeDescriptor(c) && !o.seeProcess(c) {
		o.refuse(UnknownCall, "system call "+strconv.Itoa(int(c.number)))
	}
}

// text reads a string argument. It returns false if there is none, in which case the call will fail.
func (o *observer) text(c *call, arg int) (string, bool) {
	text, err := c.readString(c.args[arg], o.buf[:])
	o.checkRead(err)
	return string(text), err == nil
}

// checkRead lets pass the failures to read a caller's memory that the kernel will meet too.
func (o *observer) checkRead(err error) {
	if err != nil && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ENAMETOOLONG) && !errors.Is(err, unix.ESRCH) {
		o.refuse(Unreadable, "the memory of a process: "+err.Error())
	}
}

func (o *observer) finish() {
	for _, c := range o.changes {
		o.Touched = append(o.Touched, c.Real)
	}
	for _, step := range []func(){o.settle, o.checkInputs, o.settleSearches} {
		if !o.gaveUp() {
			step()
		}
	}
}
