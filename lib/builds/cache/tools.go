package cache

import (
	_ "embed"
	"os"
	"slices"
	"strings"

	"bobr/lib/fault"
)

// builtinTools is the table of known tools. The file userToolsName in the home adds lines of the same form.
//
//go:embed tools.txt
var builtinTools string

const userToolsName = "known-tools"

// toolKind says which rules apply to a tool.
type toolKind string

const (
	compiler toolKind = "compiler" // takes gcc's flags, and may expand __DATE__
	linker   toolKind = "linker"
	archiver toolKind = "archiver" // may store file times
	plain    toolKind = "plain"
)

// tool is a program whose result follows from its arguments, its files and a few variables.
type tool struct {
	kind      toolKind
	variables []string
}

// overwrites reports whether it writes the same output whatever was at that path before.
func (t *tool) overwrites() bool { return t.kind == compiler || t.kind == linker }

func (t *tool) reads(variable string) bool { return matchesAny(t.variables, variable) }

// matchesAny compares a name with patterns, which may have a "*" at one end.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, open := strings.CutSuffix(pattern, "*"); open {
			return strings.HasPrefix(name, prefix)
		}
		if suffix, open := strings.CutPrefix(pattern, "*"); open {
			return strings.HasSuffix(name, suffix)
		}
		return name == pattern
	})
}

func (c *Cache) userTools() string {
	text, _ := os.ReadFile(c.inHome(userToolsName)) // most have none
	return strings.TrimPrefix(string(text), "\ufeff")
}

// toolLine is one line of a table.
type toolLine struct {
	number int
	names  []string
	rest   string
}

func toolLines(table string) (lines []toolLine) {
	number := 0
	for line := range strings.Lines(table) {
		number++
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+" ", " \t")
		if line != "" {
			lines = append(lines, toolLine{number, strings.Split(line[:end], ","), line[end:]})
		}
	}
	return lines
}

func (l toolLine) parse() (kind toolKind, variables []string, ok bool) {
	fields := strings.Fields(l.rest)
	if len(fields) == 0 {
		return "", nil, false
	}
	kind = toolKind(fields[0])
	return kind, fields[1:], kind == compiler || kind == linker || kind == archiver || kind == plain
}

// checkTools says what is wrong with the user's table. A lookup passes over such lines.
func (c *Cache) checkTools() error {
	for _, line := range toolLines(c.userTools()) {
		if _, _, ok := line.parse(); !ok {
			return fault.Invalid.Errorf("%s:%d: the name must be followed by compiler, linker, archiver or plain", c.inHome(userToolsName), line.number).
				WithHint("write a line as NAME KIND [VARIABLE...]")
		}
	}
	return nil
}

// findTool gathers the variables of every line that has the program's name. The last such line gives the kind.
func findTool(userTable, program string) *tool {
	var found tool
	for _, line := range toolLines(builtinTools + userTable) {
		common := line.names[0] == "*"
		named := !common && line.matches(program)
		if !named && !common {
			continue
		}
		kind, variables, ok := line.parse()
		found.variables = append(found.variables, variables...)
		if ok && named {
			found.kind = kind
		}
	}
	if found.kind == "" {
		return nil
	}
	return &found
}

func (l toolLine) matches(program string) bool {
	unversioned := program
	if dash := strings.LastIndexByte(program, '-'); dash > 0 && strings.Trim(program[dash+1:], "0123456789.") == "" {
		unversioned = program[:dash]
	}
	for _, name := range l.names {
		if prefix, found := strings.CutSuffix(unversioned, name); program == name || found && isTargetPrefix(prefix) {
			return true
		}
	}
	return false
}

// isTargetPrefix accepts none, "arm-none-eabi-" and the few one-word prefixes of toolchains, but not the "run-" of run-as.
func isTargetPrefix(prefix string) bool {
	word, dashed := strings.CutSuffix(prefix, "-")
	return prefix == "" || dashed && (strings.Contains(word, "-") || word == "llvm" || word == "gcc" || word == "avr" || word == "msp430")
}

// IsDriver reports whether a program runs a whole build, whose steps are to be cached and not itself.
func IsDriver(program string) bool {
	name := program[strings.LastIndexByte(program, '/')+1:]
	return slices.Contains([]string{"make", "gmake", "ninja", "samu", "cmake", "meson", "configure", "go"}, name)
}

// clockPrograms give results that depend on the time, on file times, on chance or on the machine.
var clockPrograms = []string{
	"date", "make", "gmake", "bmake", "ninja", "samu", "git", "rsync", "ccache", "sccache",
	"hostname", "uptime", "nproc", "df", "shuf", "uuidgen", "mcookie",
}
