package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// CauseKind is a sort of reason for a run. The names are printed.
type CauseKind string

// The kinds of cause.
const (
	FileChanged      CauseKind = "file"
	ProgramChanged   CauseKind = "program"
	ArgumentChanged  CauseKind = "argument"
	VariableChanged  CauseKind = "variable"
	DirectoryChanged CauseKind = "directory"
	SettingChanged   CauseKind = "setting" // such as the umask, the terminal or a declaration
	FirstRun         CauseKind = "first_run"
	Lost             CauseKind = "lost"      // nothing differed, but the result was not in the store
	Forbidden        CauseKind = "forbidden" // Name is a path that a foreign result would have changed
	NotKept          CauseKind = "uncached"  // Name is the Reason
)

// Cause is one thing that made a command run. A variable is named, and its value never shown.
type Cause struct {
	Kind   CauseKind `json:"cause"`
	Name   string    `json:"name,omitempty"`
	Detail string    `json:"detail,omitempty"`
}

// maxCauses is the most that are noted for one run.
const maxCauses = 50

// causes compares the machine with the command's latest path set. It must be called before the command runs.
func (j *job) causes() (causes []Cause) {
	if j.forbidden != "" {
		return []Cause{{Kind: Forbidden, Name: j.forbidden}}
	}
	if j.latest == nil {
		return nil
	}
	facts, err := j.latest.decode()
	if err != nil {
		return nil
	}
	outlines := j.latest.outlines
	for _, f := range facts {
		now := j.stateOf(f)
		same := f.holds(now)
		if !f.isSettledByType() {
			same = same && outline(now) == string(outlines[:outlineBytes])
			outlines = outlines[outlineBytes:]
		}
		if cause := j.causeOf(f, now); !same && !slices.ContainsFunc(causes, cause.isAboutSame) {
			causes = append(causes, cause)
		}
		if len(causes) == maxCauses {
			break
		}
	}
	if causes == nil {
		return []Cause{{Kind: Lost, Detail: "the result was evicted or damaged"}}
	}
	return causes
}

func (c Cause) isAboutSame(other Cause) bool { return c.Kind == other.Kind && c.Name == other.Name }

func (j *job) causeOf(f fact, now state) Cause {
	path := j.place.local(f.path)
	switch f.kind {
	case typeFact, sizeFact, contentFact:
		detail := "changed"
		if f.entryType() == absent {
			detail = "appeared"
		} else if object.Kind(now[0]) == absent {
			detail = "is gone"
		}
		return Cause{FileChanged, path, detail}
	case declaredFact:
		return Cause{FileChanged, path, "changed"}
	case listingFact:
		return Cause{FileChanged, path, "holds other names"}
	case accessFact:
		return Cause{FileChanged, path, "has other permissions"}
	case outputFact:
		return Cause{FileChanged, path, "is an output, and what was there had another type, mode or owner"}
	case searchFact:
		return Cause{ProgramChanged, path, "PATH now leads to " + cmp.Or(j.place.local(string(now)), "none")}
	case loaderFact:
		return Cause{FileChanged, trace.LoaderCache, "leads to other libraries"}
	case placeFact:
		return Cause{DirectoryChanged, j.place.dir, "the stored result names another"}
	case searchPathFact:
		return Cause{VariableChanged, "PATH", "changed"}
	}
	names := map[factKind]string{
		stdinTypeFact: "stdin", stdinFact: "stdin", terminalFact: "terminal", colourFact: "colours", mergedFact: "redirection of stderr",
		umaskFact: "umask", environmentFact: "environment", processorFact: "processor",
	}
	return Cause{SettingChanged, names[f.kind], "changed"}
}

// note is a line of the journal: one command that ran.
type note struct {
	Time   time.Time `json:"time"`
	Name   string    `json:"name,omitempty"`
	Dir    string    `json:"dir"`
	Args   []string  `json:"args"`
	Files  []string  `json:"files"` // that it wrote
	Parts  []part    `json:"parts"` // of the first key, without the arguments; variables by a digest
	Reason Reason    `json:"reason,omitempty"`
	Detail string    `json:"detail,omitempty"`
	Causes []Cause   `json:"causes,omitempty"`

	Key          object.BuildKey `json:"key,omitzero"`
	Fingerprints []string        `json:"fingerprints,omitempty"` // of the arguments as they are keyed
}

// maxNotedFiles bounds a line of the journal. Why finds a further file by its directory, if the command made that.
const maxNotedFiles = 2000

func (j *job) note(outcome Outcome, record *trace.Record) *note {
	if j.place.dir == "" {
		j.place.dir, _ = os.Getwd()
	}
	n := &note{Time: j.started.UTC(), Name: j.cmd.Name, Dir: j.place.dir, Args: j.args, Reason: outcome.Reason, Detail: outcome.Detail, Causes: outcome.Causes}
	n.Key = j.key
	for _, path := range append([]string{j.flags.output}, j.cmd.Outputs...) {
		if path != "" {
			n.Files = append(n.Files, j.absolute(path))
		}
	}
	if record != nil && record.Obstacle != nil {
		n.Files = append(n.Files, record.Touched...)
	} else if record != nil {
		for _, change := range record.Changes {
			n.Files = append(n.Files, change.Real)
		}
	}
	n.Files = slices.Compact(n.Files[:min(len(n.Files), maxNotedFiles)])
	for _, p := range j.parts {
		if p.Kind == VariableChanged {
			p.Value = fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Value)))
		}
		if p.Kind == ArgumentChanged {
			n.Fingerprints = append(n.Fingerprints, fingerprint(p.Value))
		} else {
			n.Parts = append(n.Parts, p)
		}
	}
	return n
}

func (c *Cache) writeNote(n *note) {
	if line, err := json.Marshal(n); err == nil {
		c.Store.Note(line)
	}
}

// Explanation is why a command last ran.
type Explanation struct {
	Time   time.Time
	Name   string // Command.Name
	Dir    string
	Args   []string
	Causes []Cause
}

// Why explains the last run, on this machine, of the command that wrote a file
// or had that Command.Name. It returns false if the journal has none.
func (c *Cache) Why(ctx context.Context, fileOrName string) (Explanation, bool) {
	file, _ := filepath.Abs(fileOrName)
	file = filepath.Join(trace.RealPath(filepath.Dir(file)), filepath.Base(file))
	last := c.findNote(fileOrName, file, time.Time{})
	for dir := file; last == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if last = c.findNote("", filepath.Dir(dir), time.Time{}); last != nil && len(last.Files) < maxNotedFiles {
			last = nil
		}
	}
	if last == nil {
		return Explanation{}, false
	}
	if slices.Contains(last.Files, file) {
		last.Files = []string{file}
	}
	return Explanation{last.Time, last.Name, last.Dir, last.Args, c.explain(ctx, last.Causes, last)}, true
}

// findNote returns the latest note with that name or file, from before a time unless that is zero.
func (c *Cache) findNote(name, file string, before time.Time) *note {
	spell := func(text string) (quoted []byte, read string) { // as in the journal, which holds only UTF-8
		quoted, _ = json.Marshal(text)
		_ = json.Unmarshal(quoted, &read)
		return quoted, read
	}
	quotedName, name := spell(name)
	quotedFile, file := spell(file)
	for line := range c.Store.Notes() {
		var n note
		mentions := name != "" && bytes.Contains(line, quotedName) || file != "" && bytes.Contains(line, quotedFile)
		if !mentions || json.Unmarshal(line, &n) != nil || !before.IsZero() && !n.Time.Before(before) {
			continue
		}
		if name != "" && n.Name == name || slices.Contains(n.Files, file) {
			return &n
		}
	}
	return nil
}

// explain completes the causes of a run. If its first key was new, they lie in how that differs
// from the run before or, without one, from a provider's.
func (c *Cache) explain(ctx context.Context, causes []Cause, run *note) []Cause {
	if run.Reason != "" {
		return append([]Cause{{NotKept, string(run.Reason), run.Detail}}, causes...)
	}
	if len(causes) > 0 {
		return mostTelling(causes, run)
	}
	file := ""
	if len(run.Files) > 0 {
		file = run.Files[0]
	}
	earlier := c.findNote(run.Name, file, run.Time)
	if earlier == nil {
		if causes := c.againstProviders(ctx, run); len(causes) > 0 {
			return causes
		}
		return []Cause{{Kind: FirstRun}}
	}
	causes = argumentCauses(earlier.Args, run.Args)
	if earlier.Parts != nil { // a command that was declined has none
		causes = append(causes, partCauses(earlier, run)...)
	}
	switch {
	case len(causes) > 0:
		return causes[:min(len(causes), maxCauses)]
	case earlier.Reason != "":
		return []Cause{{NotKept, string(earlier.Reason), "the run before: " + earlier.Detail}}
	}
	return []Cause{{Kind: Lost, Detail: "the result was evicted or damaged"}}
}

// mostTelling drops, if there are other causes, the run's own earlier outputs and the directory around a file that is named too.
func mostTelling(causes []Cause, run *note) []Cause {
	telling := slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool {
		inside := func(other Cause) bool {
			return other.Kind == FileChanged && other.Name != c.Name && within(other.Name, c.Name)
		}
		return c.Kind == FileChanged && (slices.Contains(run.Files, filepath.Join(run.Dir, c.Name)) || slices.ContainsFunc(causes, inside))
	})
	if len(telling) == 0 {
		return causes
	}
	return telling
}

func argumentCauses(before, after []string) (causes []Cause) {
	counts := map[string]int{}
	for _, arg := range before {
		counts[arg]--
	}
	for _, arg := range after {
		counts[arg]++
	}
	for _, arg := range slices.Concat(before, after) {
		if counts[arg] < 0 {
			causes = append(causes, Cause{ArgumentChanged, arg, "removed"})
		} else if counts[arg] > 0 {
			causes = append(causes, Cause{ArgumentChanged, arg, "added"})
		}
		counts[arg] = 0
	}
	if causes == nil && !slices.Equal(before, after) {
		return []Cause{{Kind: ArgumentChanged, Detail: "in another order"}}
	}
	return causes
}

func partCauses(before, after *note) (causes []Cause) {
	find := func(parts []part, p part) int {
		return slices.IndexFunc(parts, func(other part) bool { return other.Kind == p.Kind && other.Name == p.Name })
	}
	readable := func(name string) string { return strings.ReplaceAll(name, "\x00", "$") }
	for _, p := range after.Parts {
		switch at := find(before.Parts, p); {
		case at < 0:
			causes = append(causes, Cause{p.Kind, readable(p.Name), "added"})
		case before.Parts[at].Value == p.Value:
		case p.Kind != DirectoryChanged:
			causes = append(causes, Cause{p.Kind, readable(p.Name), "changed"})
		case before.Dir != after.Dir || slices.Equal(before.Args, after.Args): // else it only follows from a flag such as -g
			causes = append(causes, Cause{p.Kind, after.Dir, "was " + before.Dir})
		}
	}
	for _, p := range before.Parts {
		if find(after.Parts, p) < 0 {
			causes = append(causes, Cause{p.Kind, readable(p.Name), "removed"})
		}
	}
	return causes
}
