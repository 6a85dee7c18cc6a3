package treeops

import (
	"context"
	"slices"
	"strings"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/glob"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Subset is TreeSubset: the entries that match, and their ancestors. It reads the manifest
// twice, because a directory comes before the matches that make it needed.
func Subset(ctx context.Context, st *store.Store, job *builder.Job, cfg *SubsetConfig) (builder.Output, error) {
	patterns, err := compileAll(cfg.Include)
	if err != nil {
		return nil, err
	}
	entries := entriesOf(ctx, st, job.Input("tree"))
	matched, ancestors, err := findMatches(entries, patterns)
	if err != nil {
		return nil, err
	}
	if len(ancestors) == 0 {
		return nil, fault.Build.Errorf("no entry of the tree matches any of %q", cfg.Include).
			WithHint(`a pattern matches a whole path, such as "usr/bin/*"`)
	}
	return admit(st, func(emit func(fstree.Entry) bool) error {
		i := 0
		for e, err := range entries {
			if err != nil || (matched[i] || e.Kind == object.Dir && ancestors[e.Path]) && !emit(e) {
				return err
			}
			i++
		}
		return nil
	})
}

// findMatches says for each entry whether it matches, and which directories lead to one that does.
func findMatches(entries fstree.Entries, patterns []*glob.Pattern) (matched []bool, ancestors map[string]bool, err error) {
	ancestors = map[string]bool{}
	for e, err := range entries {
		if err != nil {
			return nil, nil, err
		}
		match := e.Path != "" && slices.ContainsFunc(patterns, func(p *glob.Pattern) bool { return p.MatchOrPrefix(e.Path) })
		matched = append(matched, match)
		if !match {
			continue
		}
		for dir := parentOf(e.Path); !ancestors[dir]; dir = parentOf(dir) {
			ancestors[strings.Clone(dir)] = true
		}
	}
	return matched, ancestors, nil
}
