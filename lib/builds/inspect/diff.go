package inspect

import (
	"context"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/parallel"
)

// Change is one path at which two trees differ. The root's path is "".
type Change struct {
	Change string `json:"change"` // "added", "removed" or "changed"
	Path
	Kind object.Kind `json:"kind"` // in the second tree, unless removed
	// What lists what changed: "kind", or any of "content", "target", "executable", "mode" and "owner".
	What []string `json:"what,omitempty"`
}

// Diff compares two stored parts.
func Diff(ctx context.Context, st *store.Store, a, b store.Part) ([]Change, error) {
	before, err := List(ctx, st, a)
	if err != nil {
		return nil, err
	}
	after, err := List(ctx, st, b)
	if err != nil {
		return nil, err
	}
	return Compare(ctx, before, after)
}

// Compare returns the changes from one listing to another, in order of path.
// Owners and modes count only between two fs-trees.
func Compare(ctx context.Context, before, after Listing) ([]Change, error) {
	pairs := pairUp(before.Items, after.Items)
	changes := make([]Change, len(pairs))
	err := parallel.Each(ctx, len(pairs), func(i int) error {
		switch a, b := pairs[i][0], pairs[i][1]; {
		case a == nil:
			changes[i] = Change{Change: "added", Path: b.Path, Kind: b.Kind}
		case b == nil:
			changes[i] = Change{Change: "removed", Path: a.Path, Kind: a.Kind}
		default:
			if err := before.detail(ctx, a); err != nil {
				return err
			}
			if err := after.detail(ctx, b); err != nil {
				return err
			}
			if what := differences(a, b); what != nil {
				changes[i] = Change{"changed", b.Path, b.Kind, what}
			}
		}
		return nil
	})
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Change == "" }), err
}

// pairUp joins two sorted lists by path, leaving out equal fs-files, which need not be read.
func pairUp(a, b []Item) (pairs [][2]*Item) {
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(b) == 0 || (len(a) > 0 && a[0].Path.Path < b[0].Path.Path):
			pairs, a = append(pairs, [2]*Item{&a[0], nil}), a[1:]
		case len(a) == 0 || b[0].Path.Path < a[0].Path.Path:
			pairs, b = append(pairs, [2]*Item{nil, &b[0]}), b[1:]
		default:
			if a[0].FsFile.IsZero() || a[0].FsFile != b[0].FsFile {
				pairs = append(pairs, [2]*Item{&a[0], &b[0]})
			}
			a, b = a[1:], b[1:]
		}
	}
	return pairs
}

func differences(a, b *Item) (what []string) {
	if a.Kind != b.Kind {
		return []string{"kind"}
	}
	note := func(aspect string, differs bool) {
		if differs {
			what = append(what, aspect)
		}
	}
	owned := a.Owned != nil && b.Owned != nil
	note("content", a.Digest != b.Digest)
	note("target", a.Target != b.Target)
	note("executable", !owned && a.Executable != b.Executable)
	note("mode", owned && a.Mode != b.Mode)
	note("owner", owned && (a.UID != b.UID || a.GID != b.GID))
	return what
}
