package cache

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// This file has the rules for the ways in which the time gets into a known tool's result.

// The marks of a file that has such macros. They are remembered with its digest.
const (
	dateOrTime byte = 1 << iota // SOURCE_DATE_EPOCH can fix these
	timestamp                   // the time of the source file itself
)

// clockMacrosIn searches for the ends of the names, since headers are full of underscores.
func clockMacrosIn(text []byte) (found byte) {
	for _, macro := range []struct {
		name string
		mark byte
	}{{"__DATE__", dateOrTime}, {"__TIME__", dateOrTime}, {"__TIMESTAMP__", timestamp}} {
		if bytes.Contains(text, []byte(macro.name[len("__DA"):])) && bytes.Contains(text, []byte(macro.name)) {
			found |= macro.mark
		}
	}
	return found
}

// macroFinder finds them in a stream. It passes over programs and archives: the compiler itself has the names.
type macroFinder struct {
	found   byte
	started bool
	binary  bool
	tail    tail
}

func (m *macroFinder) Write(data []byte) (int, error) {
	const longest = len("__TIMESTAMP__")
	if !m.started {
		m.started = true
		m.binary = slices.ContainsFunc([]string{"\x7fELF", "!<arch>\n", "gpch", "CPCH", "BC\xc0\xde"}, func(magic string) bool {
			return bytes.HasPrefix(data, []byte(magic))
		})
	}
	if !m.binary {
		m.found |= clockMacrosIn(m.tail.join(data, longest)) | clockMacrosIn(data)
	}
	return len(data), nil
}

// ranGCC tells gcc from clang, which may go by the same names.
func ranGCC(record *trace.Record) bool {
	return slices.ContainsFunc(record.Programs, func(name string) bool { return strings.HasPrefix(name, "cc1") })
}

// fixesDate reports whether __DATE__ and __TIME__ come from SOURCE_DATE_EPOCH. Clang before 16 ignores it.
func (r *run) fixesDate() bool { return r.getenv("SOURCE_DATE_EPOCH") != "" && ranGCC(r.record) }

// checkMacros refuses a compilation that may have expanded one.
func (r *run) checkMacros(marks byte, where string) {
	if r.tool == nil || r.tool.kind != compiler || marks == 0 {
		return
	}
	if marks&timestamp != 0 {
		r.refuse(Clock, "__TIMESTAMP__ in "+where)
	} else if !r.fixesDate() {
		r.refuse(Clock, "__DATE__ or __TIME__ in "+where)
	}
}

// todaysDate is what __DATE__ gives. In a result it betrays a use that no
// source spells out, as through a precompiled header or pasted tokens.
func (r *run) todaysDate() []string {
	compiled := slices.ContainsFunc(r.args, func(arg string) bool { return arg == "-c" || arg == "-S" || arg == "-E" })
	if r.tool == nil || r.tool.kind != compiler || !compiled || r.fixesDate() {
		return nil
	}
	return []string{r.started.Format("Jan _2 2006")}
}

// checkTimes refuses a command that ran a program such as date, and a known tool that stored or set file times.
func (r *run) checkTimes() {
	for _, program := range r.record.Programs {
		linkTimeJobs := r.tool != nil && r.tool.kind == compiler && strings.HasSuffix(program, "make") // gcc runs them through make
		if slices.Contains(clockPrograms, program) && !r.cmd.AllowClock && !linkTimeJobs {
			r.refuse(Clock, "it ran "+program)
		}
	}
	if r.tool == nil {
		return
	}
	for _, change := range r.record.Changes {
		if change.TimeSet {
			r.refuse(Clock, "it set the time of "+change.Path)
		}
		if change.After.Kind == object.File && r.tool.kind == compiler && !slices.Contains(r.args, "-fno-pch-timestamp") && isClangHeader(change.Real) {
			r.refuse(Clock, change.Path+" stores file times")
		}
		if change.After.Kind == object.File && !r.tool.overwrites() && archiveHasTimes(change.Real) {
			r.refuse(Clock, change.Path+" stores file times")
		}
	}
	// With nothing to write, "ar u" has compared the times in an archive that it read.
	for _, input := range r.record.Inputs {
		if r.tool.kind == archiver && input.Uses&trace.Read != 0 && slices.Contains(r.args, input.Path) && archiveHasTimes(input.Real) {
			r.refuse(Clock, input.Path+" stores file times")
		}
	}
}

// isClangHeader recognises a precompiled header or module, which clang refuses once its sources have other times.
func isClangHeader(path string) bool {
	file, err := disk.At(path).Open()
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, _ = file.Read(magic[:])
	return string(magic[:]) == "CPCH"
}

// archiveHasTimes reports whether a file is an archive with a member whose time is not zero. If
// none has one, ar ran in its deterministic mode, in which "u" has no effect either.
func archiveHasTimes(path string) bool {
	const magicBytes, headerBytes = 8, 60
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, headerBytes)
	_, _ = io.ReadFull(file, header[:magicBytes])
	thin := string(header[:magicBytes]) == "!<thin>\n"
	if !thin && string(header[:magicBytes]) != "!<arch>\n" {
		return false
	}
	for offset := int64(magicBytes); ; {
		if _, err := file.ReadAt(header, offset); err != nil {
			return false
		}
		name, date := strings.TrimSpace(string(header[:16])), strings.TrimSpace(string(header[16:28]))
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if err != nil || date != "" && date != "0" {
			return true
		}
		offset += headerBytes
		if !thin || name == "/" || name == "//" || name == "/SYM64/" { // a thin archive holds only its tables
			offset += int64(size + size%2)
		}
	}
}
