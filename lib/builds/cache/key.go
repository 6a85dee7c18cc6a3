package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"bobr/lib/builds/trace"
	"bobr/lib/fdlimit"
)

// keySchema changes whenever an entry of an earlier version could be wrong under this one.
const keySchema = "bobr-command-v1"

// part is one ingredient of the first key.
type part struct {
	Kind  CauseKind `json:"k"`
	Name  string    `json:"n,omitempty"`
	Value string    `json:"v,omitempty"`
}

// unkeyedVariables differ between shells and between runs of Make, and say nothing about the work.
var unkeyedVariables = []string{
	"PATH", "PWD", "OLDPWD", "SHLVL", "_", "BOBR_*", "GOCACHEPROG", "*_COMPILER_LAUNCHER", "*_LINKER_LAUNCHER",
	"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "MAKE_TERMOUT", "MAKE_TERMERR",
	"TERM", "TERM_*", "COLORTERM", "COLUMNS", "LINES", "WINDOWID", "TMUX", "TMUX_PANE", "STY", "WINDOW", "GPG_TTY",
	"SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "SSH_AUTH_SOCK", "XDG_SESSION_ID",
}

// colourVariables can change only what a known tool prints, so they are keyed only if it printed.
var colourVariables = []string{"GCC_COLORS", "GCC_URLS", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "FORCE_COLOR"}

func (j *job) makeKey() {
	add := func(kind CauseKind, name, value string) { j.parts = append(j.parts, part{kind, name, value}) }
	for _, arg := range j.args {
		add(ArgumentChanged, "", j.place.portableArgument(arg))
	}
	for _, entry := range j.keyedVariables(j.hasKnownVariables()) {
		name, value, _ := strings.Cut(entry, "=")
		add(VariableChanged, name, value)
	}
	add(DirectoryChanged, "", j.place.keyed)
	add(SettingChanged, "rules", j.rules())
	for _, path := range j.cmd.Ignore {
		add(SettingChanged, "ignored "+j.place.portable(strings.TrimPrefix(path, j.Store.Dir)), "")
	}
	for _, path := range slices.Sorted(slices.Values(j.cmd.Inputs)) {
		add(SettingChanged, "input "+j.place.portable(path), "")
	}
	for _, path := range slices.Sorted(slices.Values(j.cmd.Outputs)) {
		add(SettingChanged, "output "+j.place.portable(path), "")
	}
	// Hundreds of probes have the same arguments, and would push out one another's path sets.
	for _, path := range j.flags.probes {
		add(FileChanged, path, fmt.Sprintf("%x", j.stateOf(fact{kind: contentFact, path: path})))
	}

	var e encoder
	e.text(keySchema)
	for _, p := range j.parts {
		e.text(string(p.Kind))
		e.text(p.Name)
		e.text(p.Value)
	}
	j.key = sha256.Sum256(e.data)
}

// rules names all else that decides how a run is keyed.
func (j *job) rules() string {
	rules := runtime.GOARCH
	if j.cmd.AllowClock {
		rules += " clock"
	}
	if j.tool != nil {
		return rules + " " + string(j.tool.kind)
	}
	// Writing to one of these would make the run uncached, so a result holds only where the same are closed.
	harmless, _ := j.jobserver()
	for _, fd := range fdlimit.Inherited() {
		if fd < 10 && !slices.Contains(harmless, fd) {
			rules += fmt.Sprint(" ", fd)
		}
	}
	return rules
}

func (j *job) hasKnownVariables() bool { return j.tool != nil && !j.cmd.KeyAllEnv }

// keyedVariables returns the sorted entries that a known tool reads, or else nearly all.
func (j *job) keyedVariables(known bool) (entries []string) {
	for _, entry := range j.env {
		name, value, _ := strings.Cut(entry, "=")
		var keyed bool
		switch {
		case name == "PATH", slices.Contains(j.cmd.Unkeyed, name):
		case known:
			keyed = j.tool.reads(name) && !slices.Contains(colourVariables, name)
		default:
			keyed = j.cmd.KeyAllEnv || !matchesAny(unkeyedVariables, name)
		}
		if keyed && j.cmd.Relocatable {
			entries = append(entries, name+"="+j.place.portable(value))
		} else if keyed {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b string) int { // of two with one name the first counts
		return strings.Compare(a[:strings.IndexByte(a+"=", '=')], b[:strings.IndexByte(b+"=", '=')])
	})
	return entries
}

func (j *job) hashDeclared() *trace.Obstacle {
	j.declared = map[string]state{}
	for _, path := range j.cmd.Inputs {
		hash, err := j.hashes.Hash(j.ctx, path)
		if err != nil && !os.IsNotExist(err) {
			return &trace.Obstacle{Reason: trace.Unreadable, Detail: err.Error()}
		}
		j.declared[j.place.portable(path)] = state(hash[:])
	}
	return nil
}
