// Package relay lets all the steps of a build share one reader of the providers. The first step that
// misses starts `bobr-import serve-cache`, and the others find it by the name of its socket. It keeps the
// indexes, the connections and the knowledge of an outage, and ends with the build. This package links no network code.
package relay

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/cache"
)

// BuildVariable tells the steps under `bobr-cache all` which process is their build.
const BuildVariable = "BOBR_BUILD"

// Build is the process that runs a build. Its start time tells it from a later one with that id.
type Build struct {
	pid     int
	started uint64
}

func (b Build) String() string { return fmt.Sprintf("%d:%d", b.pid, b.started) }

// ParseBuild is the reverse of String. It returns false unless that build is still running.
func ParseBuild(text string) (Build, bool) {
	var b Build
	_, err := fmt.Sscanf(text, "%d:%d", &b.pid, &b.started)
	return b, err == nil && b.isRunning()
}

func (b Build) isRunning() bool {
	p, found := readProcess(b.pid)
	return found && p.Build == b
}

// CurrentBuild returns the build of BuildVariable, or else the outermost build driver
// that started this process through nothing but shells and drivers, or else this process.
func CurrentBuild() Build {
	if b, running := ParseBuild(os.Getenv(BuildVariable)); running {
		return b
	}
	self, _ := readProcess(os.Getpid())
	build := self.Build
	for p, found := readProcess(self.parent); found; p, found = readProcess(p.parent) {
		if cache.IsDriver(p.name) {
			build = p.Build
		} else if !p.isShell() {
			break
		}
	}
	return build
}

// IsThisProcess reports whether the build has no other step.
func (b Build) IsThisProcess() bool { return b.pid == os.Getpid() }

// Say prints a line on the build's own stderr if that is a terminal or a pipe, and else on this process's.
// The stderr of a step may be hidden, or be evidence for a configure script.
func (b Build) Say(line string) {
	to := os.Stderr
	path := b.path("fd/2")
	if info, err := os.Stat(path); err == nil && !b.IsThisProcess() && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 {
		if theirs, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0); err == nil {
			defer theirs.Close()
			to = theirs
		}
	}
	fmt.Fprintln(to, line)
}

func (b Build) path(name string) string { return "/proc/" + strconv.Itoa(b.pid) + "/" + name }

type process struct {
	Build
	name   string
	parent int
}

// readProcess reads /proc/PID/stat, and does not find a process that has ended.
func readProcess(pid int) (p process, found bool) {
	const state, parent, started = 0, 1, 19 // among the fields after the name
	p.pid = pid
	text, _ := os.ReadFile(p.path("stat"))
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := strings.Fields(string(text[end+1:]))
	if open < 0 || end < open || len(fields) <= started || fields[state] == "Z" {
		return p, false
	}
	p.name = string(text[open+1 : end])
	p.parent, _ = strconv.Atoi(fields[parent])
	p.started, _ = strconv.ParseUint(fields[started], 10, 64)
	return p, true
}

// isShell looks at the program, since a script's process has the script's name.
func (p process) isShell() bool {
	program, _ := os.Readlink(p.path("exe"))
	return slices.Contains([]string{"sh", "dash", "bash", "zsh", "ksh", "busybox"}, filepath.Base(program))
}
