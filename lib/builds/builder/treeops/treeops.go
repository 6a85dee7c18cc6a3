// Package treeops holds the builders that make, take apart and rearrange fs-trees.
//
// Merge, Subset and Move read and write manifests as streams, and never touch a file's content.
package treeops

import (
	"context"
	"errors"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/glob"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// entriesOf streams an input's manifest until ctx ends.
func entriesOf(ctx context.Context, st *store.Store, input builder.Input) fstree.Entries {
	return func(yield func(fstree.Entry, error) bool) {
		for entry, err := range st.Entries(input.Hash) {
			if errors.Is(err, fault.Invalid) {
				err = fault.Build.Errorf("input %s: %w", input.Name, err).WithHint("FsTreeImport makes an fs-tree of a directory")
			} else if err == nil {
				err = ctx.Err()
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// admit stores the manifest that write produces by calling emit, which is false when it should stop.
func admit(st *store.Store, write func(emit func(fstree.Entry) bool) error) (builder.Output, error) {
	hash, err := st.AdmitManifest(func(yield func(fstree.Entry, error) bool) {
		if err := write(func(e fstree.Entry) bool { return yield(e, nil) }); err != nil {
			yield(fstree.Entry{}, err)
		}
	})
	return builder.Admitted{Hash: hash}, err
}

func compileAll(texts []string) ([]*glob.Pattern, error) {
	patterns := make([]*glob.Pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = glob.Compile(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

func parentOf(path string) string {
	parent, _ := fstree.Split(path)
	return parent
}
