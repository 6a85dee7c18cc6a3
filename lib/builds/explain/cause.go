package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Kind classifies a cause for programs.
type Kind string

// The kinds of cause.
const (
	FirstBuild  Kind = "first-build"  // no earlier build of the name is remembered
	LostContent Kind = "lost-content" // the result was known, but is gone
	InputFile   Kind = "file"         // a file of a Source
	InputObject Kind = "input"        // an input was added or removed, or differs for no known reason
	ConfigField Kind = "config"
	Variable    Kind = "env"
	Tool        Kind = "tool"
	Host        Kind = "host"
	Builder     Kind = "builder"   // another tag or version
	Setting     Kind = "setting"   // of a cached command: its umask, its terminal, its directory or a declaration
	Uncached    Kind = "uncached"  // a cached command did something that files cannot account for
	Forbidden   Kind = "forbidden" // another machine's result for a cached command would have changed this path
)

// Cause is one reason for a build.
type Cause struct {
	Text    string `json:"cause"`
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject,omitempty"` // the file, field, variable, tool or object
	In      string `json:"in"`                // the recipe where the change entered
}

// ShownCauses is how many causes a Summary spells out.
const ShownCauses = 5

// Summary puts causes in one sentence.
func Summary(causes []Cause) string {
	var texts []string
	for _, cause := range causes[:min(len(causes), ShownCauses)] {
		texts = append(texts, cause.Text)
	}
	if len(causes) > ShownCauses {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, "; ")
}

// Change is a path at which two objects differ; "" is the whole object.
type Change struct {
	Path string
	Verb string // Added, Removed or Changed
}

// What can happen to a file, a field or an input.
const (
	Added   = "was added"
	Removed = "was removed"
	Changed = "changed"
)

// Differ lists where two objects differ. It fails if either is not at hand.
type Differ func(ctx context.Context, before, after object.Hash) ([]Change, error)

// Why returns the last build of a name and what made it run.
func (j *Journal) Why(ctx context.Context, name string, differ Differ) (*Record, []Cause, error) {
	history, err := j.History(name)
	if err != nil {
		return nil, nil, err
	}
	if len(history) == 0 {
		return nil, nil, fault.Missing.Errorf("this store remembers no build of %q", name).
			WithHint("give the name of a recipe that was built here, or a file that a cached command wrote; a Source or a cache hit is not a build")
	}
	// Processes that build one key at once (make -j) have the same causes, and lost nothing.
	last := history[0]
	earlier := slices.DeleteFunc(history[1:], func(r *Record) bool { return last.sameRecipe(r) && r.Finished.After(last.Started) })
	causes, err := j.Causes(ctx, last, earlier, differ)
	return last, causes, err
}

// Causes compares a build with the earlier ones of its name, latest first. It
// follows changed inputs down to where each change entered, once for each.
func (j *Journal) Causes(ctx context.Context, build *Record, earlier []*Record, differ Differ) ([]Cause, error) {
	lost := build.Lost
	if i := slices.IndexFunc(earlier, build.sameRecipe); i >= 0 && lost.IsZero() {
		lost = earlier[i].Hash
	}
	if !lost.IsZero() {
		return []Cause{{fmt.Sprintf("the content of its earlier result %s was lost", lost), LostContent, lost.String(), build.Name}}, nil
	}
	if len(earlier) == 0 {
		return []Cause{{Text: "this is its first build", Kind: FirstBuild, In: build.Name}}, nil
	}
	c := comparison{ctx: ctx, journal: j, differ: differ, top: build.Name, queue: []pair{{earlier[0], build}}, seen: map[[2]Input]bool{}}
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		if err := c.compare(c.queue[0]); err != nil {
			return nil, err
		}
	}
	return c.causes, nil
}

func (r *Record) sameRecipe(other *Record) bool {
	return r.Builder == other.Builder && r.Config == other.Config &&
		slices.EqualFunc(r.Inputs, other.Inputs, func(a, b Input) bool { return a.Label == b.Label && a.Hash == b.Hash })
}
