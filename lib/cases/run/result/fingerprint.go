package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fingerprint identifies the evaluator that results came from. It holds digests
// of the arguments and not their text, which may have a secret in it.
type Fingerprint struct {
	Name   string            `json:"name,omitempty"`      // if declared, this alone is the identity
	Digest string            `json:"digest,omitempty"`    // of the arguments and files when they were first recorded
	Args   []string          `json:"arguments,omitempty"` // each a digest, after the name of its flag and a space if it has one
	Files  map[string]string `json:"files,omitempty"`     // by the name that the command line gives them
}

// Change says how the evaluator now differs from the recorded one, or "" if their results may be mixed.
// A name may be declared for results that have none: that is how a mended script is vouched for.
// A file that was not recorded is one that the command writes.
func (f *Fingerprint) Change(now *Fingerprint) string {
	switch {
	case f == nil, now.Name != "" && (f.Name == "" || f.Name == now.Name):
		return ""
	case now.Name != "":
		return fmt.Sprintf("it was declared as %q, not %q", f.Name, now.Name)
	case f.Name != "":
		return fmt.Sprintf("it was declared as %q", f.Name)
	case !slices.Equal(f.Args, now.Args):
		return argumentChange(f.Args, now.Args)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Files)) {
		digest, found := now.Files[name]
		if !found {
			return fmt.Sprintf("the file %s is gone", name)
		}
		if digest != f.Files[name] {
			return fmt.Sprintf("the file %s has changed", name)
		}
	}
	return ""
}

func argumentChange(before, now []string) string {
	for _, arg := range slices.Concat(now, before) {
		flag, _, named := strings.Cut(arg, " ")
		if named && slices.Contains(before, arg) != slices.Contains(now, arg) {
			return flag + " has changed"
		}
	}
	if len(before) != len(now) {
		return fmt.Sprintf("its command had %d words, not %d", len(before), len(now))
	}
	first := 0
	for before[first] == now[first] {
		first++
	}
	if first == 0 {
		return "the program has changed"
	}
	return fmt.Sprintf("argument %d has changed", first)
}
