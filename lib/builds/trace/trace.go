// Package trace runs a command and reports which files it looked at and which it
// changed. It knows nothing of keys or stores.
//
// A seccomp filter holds each call that names a path until the tracer has looked
// at that path itself. That needs no privilege, and sees static programs too.
package trace

import (
	"io/fs"
	"os"
	"syscall"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// Command is a program to run in the working directory.
type Command struct {
	Path      string
	Args, Env []string
	// Stdin is inherited. What the command prints passes through a pipe or, on the
	// way to a terminal, through a pseudo-terminal.
	Stdin, Stdout, Stderr *os.File

	SearchPath []string // the directories of its PATH
	Ignore     []string // files and directories whose use is not reported
	Harmless   []int    // inherited descriptors that it may use, such as Make's jobserver
	// Conventional vouches that the programs use the C library in the usual way,
	// as compilers do. Fewer of their calls are then held.
	Conventional bool
	// PastObstacles goes on recording after an Obstacle, for a caller that wants whatever can be seen.
	PastObstacles bool
	OwnGroup      bool // it starts a process group

	// Digest hashes a file, and fails unless the file still has that stat.
	Digest func(path string, stat disk.Stat) (object.Digest, error)
}

// Record is what a command did. If it has an Obstacle, only Status is complete.
type Record struct {
	Status   syscall.WaitStatus
	Obstacle *Obstacle
	// WriteError is why some of what the command printed could not be passed on.
	WriteError error

	Inputs  []*Input
	Changes []*Change
	Touched []string // the absolute paths that it tried to change, up to any Obstacle

	Searches      []Search // programs looked up in SearchPath
	DependsOnPath bool     // SearchPath was used in some other way
	Programs      []string // each program that ran: its name as given, and with links resolved
	RanScript     bool
	Libraries     []string // the names that the dynamic loader looked up in LoaderCache

	Stdin     Use // Examined or Read
	UsedUmask bool

	// Stdout and Stderr are what it printed. With Merged both went to one file,
	// and Stdout has them in their order.
	Stdout, Stderr []byte
	Merged         bool
}

// LoaderCache lists the shared libraries of the whole machine. The loader's use of it is reported as Libraries.
const LoaderCache = "/etc/ld.so.cache"

// MaxPrinted is the most bytes of each stream that a Record holds.
const MaxPrinted = 32 << 20

// MaxPaths is the most paths that a Record holds, with their directories.
const MaxPaths = 1 << 20

// Use is a set of ways in which a path was used.
type Use uint8

// The uses.
const (
	Resolved Use = 1 << iota // asked only whether it is a link, as realpath does
	Found                    // its type mattered
	Examined                 // also its size and mode
	Read                     // opened or run, or tried to be
	Listed
)

// Input is a path as it was before the command changed anything.
type Input struct {
	// Path has no symlink before its last component; each one on the way is an Input of its own.
	// It is relative if the command got there from the working directory.
	Path   string
	Uses   Use
	Access uint32 // the permissions that were asked about: R_OK and W_OK
	*Entry
}

// Entry is what was at a path. Several Inputs may lead to one.
type Entry struct {
	Real    string    // the absolute path
	Stat    disk.Stat // Kind is 0 if nothing was there
	Denied  bool      // a directory on the way could not be searched
	Target  string    // of a symlink
	Granted uint32    // the permissions that the user had, if any was asked about
	// Digest is of a directory's listing, or of a file that had to be hashed while
	// the command ran. Any other file is as Stat says when the command has ended.
	Digest object.Digest
}

// Change is a path that the command wrote, made, re-moded or removed.
type Change struct {
	Path   string // as in Input
	*Entry        // before the command
	After  disk.Stat

	InPlace    bool   // the file that was there is still there
	Truncated  bool   // its earlier content was discarded
	InNewDir   bool   // the command made the directory that holds it
	CreateMode uint32 // the mode asked for at creation, before the umask; 0 if unknown
	ModeSet    bool   // the mode was set explicitly, or came from another file
	TimeSet    bool   // it was given a time other than the present
}

// Search is a program name and the first executable file of that name in SearchPath, or "".
type Search struct{ Name, Found string }

// Reason says why a record does not tell the whole story. The names are printed.
type Reason string

// The reasons.
const (
	Network      Reason = "network"
	OtherProcess Reason = "other_process"
	Stdin        Reason = "stdin"
	Descriptor   Reason = "inherited_descriptor"
	Device       Reason = "device"
	KernelState  Reason = "kernel_state"
	Daemon       Reason = "left_running"
	InputChanged Reason = "input_changed"
	UnknownCall  Reason = "unknown_call"
	OddOutput    Reason = "special_output"
	TooLarge     Reason = "too_large"
	Interrupted  Reason = "interrupted"
	Unreadable   Reason = "unreadable"
)

// Obstacle is the first thing that the command did which files cannot account for.
type Obstacle struct {
	Reason Reason
	Detail string // a path, or a few words
}

func (o *Obstacle) Error() string { return string(o.Reason) + ": " + o.Detail }

// StartError is the kernel's refusal to run the program at all.
type StartError struct{ fs.PathError }
