package cache

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// fact is a question about the machine. Its answer is a state.
type fact struct {
	kind factKind
	arg  uint32
	path string // portable
}

// state is the answer to a fact, in bytes that are only ever compared.
type state string

// factKind is stored, so new kinds go at the end.
type factKind uint8

const (
	// The arg of these three is the type that was found, with fullMode.
	typeFact    factKind = iota // the type at a path, and a symlink's target
	sizeFact                    // also a file's size and mode
	contentFact                 // also its content

	listingFact  // the names and types in a directory
	accessFact   // whether the user has the permissions in arg
	outputFact   // whether what is at an output's path changes how it ends up; see outputState
	declaredFact // the content of one of Command.Inputs
	searchFact   // where PATH has a program
	loaderFact   // what the loader's cache says of some libraries

	stdinTypeFact
	stdinFact
	terminalFact // which streams are terminals, and of what sort
	colourFact
	mergedFact // whether stdout and stderr are one file
	umaskFact
	placeFact
	searchPathFact
	environmentFact
	processorFact

	lastFactKind = processorFact
)

// The types of entry beside those of package disk.
const (
	absent object.Kind = '-'
	denied object.Kind = '!' // it cannot be looked at
)

const absentState = state(absent)

// fullMode in an arg keys all permission bits, and not only whether a file is executable.
const fullMode = 1 << 8

func (f fact) isAboutEntry() bool { return f.kind <= contentFact }

func (f fact) entryType() object.Kind { return object.Kind(f.arg) }

// isSettledByType reports whether a fact has the same state wherever it holds at all.
func (f fact) isSettledByType() bool { return f.kind == typeFact && f.entryType() != object.Symlink }

// holds reports whether a state has the type that the run met. If not, the command would look at other paths.
func (f fact) holds(s state) bool { return !f.isAboutEntry() || object.Kind(s[0]) == f.entryType() }

func typeOf(e *trace.Entry) object.Kind {
	switch {
	case e.Denied:
		return denied
	case e.Stat.Kind == 0:
		return absent
	}
	return e.Stat.Kind
}

// entryState is the state of a fact about an entry, whether seen by the tracer or now.
func entryState(f fact, e *trace.Entry) state {
	if typeOf(e) == absent {
		return absentState
	}
	s := append(make([]byte, 0, 48), byte(typeOf(e)))
	if e.Stat.Kind == object.Symlink {
		return state(append(s, e.Target...))
	}
	if f.kind == typeFact || e.Stat.Kind == 0 {
		return state(s)
	}
	if f.arg&fullMode != 0 {
		s = binary.AppendUvarint(s, uint64(e.Stat.Mode))
	} else if object.Executable(e.Stat.Mode) {
		s = append(s, 'x')
	} else {
		s = append(s, '-')
	}
	if e.Stat.Kind == object.File {
		s = binary.AppendUvarint(s, uint64(e.Stat.Size))
	}
	if f.kind == contentFact {
		s = append(s, e.Digest[:]...)
	}
	return state(s)
}

// look is the one lstat of a path.
func (j *job) look(path string) (e trace.Entry) {
	if j.cleared != nil && withinAny(j.absolute(path), j.cleared) {
		return e
	}
	stat, err := disk.Lstat(path)
	if err != nil {
		e.Denied = !errors.Is(err, unix.ENOENT)
		return e
	}
	e.Stat = stat
	if stat.Kind == object.Symlink {
		e.Target, _ = disk.At(path).Readlink()
	}
	return e
}

// stateOf answers a fact for the machine as it is now.
func (j *job) stateOf(f fact) state {
	path := j.place.local(f.path)
	switch f.kind {
	case typeFact, sizeFact, contentFact:
		e := j.look(path)
		if f.kind == contentFact && e.Stat.Kind == object.File {
			e.Digest = j.digestForLookup(path, e.Stat)
		}
		return entryState(f, &e)
	case listingFact:
		return j.listingState(path)
	case accessFact:
		return numberState(uint64(trace.Granted(path) & f.arg))
	case outputFact:
		e := j.look(path)
		return j.outputState(modeOf(f.arg), &e)
	case declaredFact:
		return j.declared[f.path]
	case searchFact:
		if j.searched && path == j.args[0] {
			return state(j.place.portable(j.program))
		}
		return state(j.place.portable(trace.LookPath(j.searchPath, path)))
	case loaderFact:
		return loaderState(strings.Split(path, "/"))
	default:
		return j.settingState(f.kind)
	}
}

// settingState answers the facts that have no path.
func (j *job) settingState(kind factKind) state {
	switch kind {
	case stdinTypeFact:
		return lookAtStdin(j.cmd.Stdin).typeState()
	case stdinFact:
		return j.stdinState(lookAtStdin(j.cmd.Stdin))
	case terminalFact:
		return j.terminalState()
	case colourFact:
		return j.variablesState(colourVariables...)
	case mergedFact:
		return state(strconv.FormatBool(trace.SameFile(j.cmd.Stdout, j.cmd.Stderr)))
	case umaskFact:
		return numberState(uint64(j.umask))
	case placeFact:
		return state(j.place.identity())
	case searchPathFact:
		return j.variablesState("PATH")
	case environmentFact:
		return state(strings.Join(j.keyedVariables(false), "\x00"))
	default:
		return processorState()
	}
}

func numberState(n uint64) state { return state(strconv.FormatUint(n, 8)) }

func (j *job) variablesState(names ...string) (s state) {
	for _, entry := range j.env {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(names, name) {
			s += state(entry) + "\x00"
		}
	}
	return s
}

func (j *job) listingState(dir string) state {
	listing, err := trace.List(dir)
	if err != nil {
		return ""
	}
	for _, hidden := range slices.Concat(j.cmd.Ignore, j.cleared) {
		if path := j.absolute(hidden); filepath.Dir(path) == j.absolute(dir) {
			delete(listing, filepath.Base(path))
		}
	}
	digest := listing.Digest()
	return state(digest[:])
}

func (j *job) terminalState() (s state) {
	for i, stream := range []*os.File{j.cmd.Stdout, j.cmd.Stderr} {
		if size, err := unix.IoctlGetWinsize(int(stream.Fd()), unix.TIOCGWINSZ); err == nil {
			s += state(strconv.Itoa(i)+" "+strconv.Itoa(int(size.Col))) + j.variablesState("TERM", "COLORTERM", "TERM_URLS", "COLUMNS")
		}
	}
	return s
}

// processorState describes the first processor, less what changes from moment to moment.
func processorState() (s state) {
	text, _ := os.ReadFile("/proc/cpuinfo")
	first, _, _ := strings.Cut(string(text), "\n\n")
	for line := range strings.Lines(first) {
		name, _, _ := strings.Cut(line, ":")
		if matchesAny([]string{"vendor_id", "cpu family", "model", "model name", "stepping", "cache size", "flags", "Features", "CPU *"}, strings.TrimSpace(name)) {
			s += state(line)
		}
	}
	return s
}
