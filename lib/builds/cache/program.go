package cache

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/trace"
)

// ownName is the name of the program that the links lead to.
const ownName = "bobr-cache"

// findProgram searches PATH as a shell does. A link to bobr-cache stands for the next program of its name.
func (j *job) findProgram() error {
	if dir, name := filepath.Split(j.args[0]); dir != "" && (isLinkDir(dir) || name != ownName && realName(j.args[0]) == ownName) {
		j.args[0] = name
	}
	name := j.args[0]
	if strings.Contains(name, "/") {
		j.program = name
		return nil
	}
	j.searched = true
	for dirs := j.searchPath; ; dirs = dirs[1:] {
		j.program = trace.LookPath(dirs, name)
		if j.program == "" {
			return &fs.PathError{Op: "run", Path: name, Err: ErrNotFound}
		}
		j.realName = realName(j.program)
		if name == ownName || j.realName != ownName {
			break
		}
		j.searched = false
	}
	if !j.searched {
		j.args[0] = j.program // or a compiler would take the user's own link for itself
	}
	return nil
}

// ErrNotFound is the error for a name that no directory of PATH has.
var ErrNotFound = errors.New("command not found")

// realName is the name of the file at the end of a chain of symlinks.
func realName(path string) string {
	const maxLinks = 40
	buf := make([]byte, 512) // a longer target is cut, and then leads to no name that matters
	for range maxLinks {
		n, err := unix.Readlink(path, buf)
		if err != nil {
			break
		}
		dir, _ := filepath.Split(path)
		if buf[0] == '/' {
			dir = ""
		}
		path = dir + string(buf[:n])
	}
	return filepath.Base(path)
}

// identifyTool looks the program up among the known tools. A script is none, whatever its name.
func (j *job) identifyTool() *trace.Obstacle {
	if j.realName == "" {
		j.realName = realName(j.program)
	}
	if slices.Contains(otherCaches, j.realName) {
		return &trace.Obstacle{Reason: UnknownTool, Detail: j.program + " is " + j.realName}
	}
	native, setID := inspectProgram(j.program)
	if setID {
		return &trace.Obstacle{Reason: trace.UnknownCall, Detail: j.program + " is a set-id program"}
	}
	if native {
		j.tool = findTool(j.userTools(), filepath.Base(j.args[0]))
	}
	if j.tool == nil && j.cmd.KnownOnly {
		return &trace.Obstacle{Reason: UnknownTool, Detail: j.program}
	}
	return nil
}

var otherCaches = []string{"ccache", "sccache", "distcc", "icecc"}

func inspectProgram(path string) (native, setID bool) {
	var stat unix.Stat_t
	setID = unix.Stat(path, &stat) == nil && stat.Mode&(unix.S_ISUID|unix.S_ISGID) != 0
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false, setID
	}
	var magic [4]byte
	_, _ = unix.Read(fd, magic[:])
	_ = unix.Close(fd)
	return string(magic[:]) == "\x7fELF", setID
}

// throughShell is how a shell runs a script that has no "#!" line.
func throughShell(program string, args []string) (string, []string) {
	return "/bin/sh", append([]string{"sh", program}, args[1:]...)
}

func become(program string, args, env []string) error {
	err := syscall.Exec(program, args, env)
	if errors.Is(err, syscall.ENOEXEC) {
		shell, shellArgs := throughShell(program, args)
		err = syscall.Exec(shell, shellArgs, env)
	}
	return &fs.PathError{Op: "run", Path: program, Err: err}
}

// Become replaces this process with a command, which is neither traced nor counted. It returns only if that fails.
func Become(args, env []string) error {
	program := args[0]
	if !strings.Contains(program, "/") {
		program = trace.LookPath(searchPathOf(env), program)
	}
	if program == "" {
		return &fs.PathError{Op: "run", Path: args[0], Err: ErrNotFound}
	}
	return become(program, args, env)
}

func searchPathOf(env []string) []string {
	if !slices.ContainsFunc(env, isPathEntry) {
		return []string{"/bin", "/usr/bin"} // as the C library has it
	}
	return strings.Split(getenv(env, "PATH"), ":")
}

func isPathEntry(entry string) bool { return strings.HasPrefix(entry, "PATH=") }

// Bypass replaces this process with the program that Run would run. It returns only if that fails.
func Bypass(cmd Command) error {
	j, err := new(Cache).newJob(context.Background(), cmd)
	if err != nil {
		return err
	}
	return become(j.program, j.args, j.env)
}
