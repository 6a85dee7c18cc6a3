package treeops

import (
	"context"
	"os"
	"path/filepath"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// Export is FsTreeExport: it copies files and symlinks of an fs-tree into a directory.
func Export(ctx context.Context, st *store.Store, job *builder.Job, cfg *ExportConfig) (builder.Output, error) {
	exports, err := selectCopies(entriesOf(ctx, st, job.Input("input")), cfg.Copies)
	if err != nil {
		return nil, err
	}
	dirs, err := parentsOf(exports)
	if err != nil {
		return nil, err
	}
	out, err := job.OutputDir()
	if err != nil {
		return nil, err
	}
	// With every directory made before any symlink, nothing is ever written through one.
	for dir := range dirs {
		if err := os.MkdirAll(filepath.Join(out, dir), 0o755); err != nil {
			return nil, err
		}
	}
	return builder.Staged{Path: out}, parallel.Each(ctx, len(exports), func(i int) error {
		e := exports[i]
		to := disk.At(filepath.Join(out, e.Path))
		if e.Kind == object.Symlink {
			return to.MakeSymlink(disk.Form{}, e.Target)
		}
		return st.ExportFsFile(ctx, e.Hash, to, func(attrs fstree.Attrs) (disk.Form, error) {
			return disk.Form{Mode: object.StoredMode(object.File, object.Executable(attrs.Mode))}, nil
		})
	})
}

// parentsOf returns the directories that the destinations need, refusing any that collide.
func parentsOf(exports []fstree.Entry) (map[string]bool, error) {
	dirs := map[string]bool{}
	for _, e := range exports {
		for dir := parentOf(e.Path); !dirs[dir]; dir = parentOf(dir) {
			dirs[dir] = true
		}
	}
	taken := make(map[string]bool, len(exports))
	for _, e := range exports {
		switch {
		case e.Path == "":
			return nil, fault.Build.Errorf(`a single file or symlink cannot be copied to ""`).WithHint(`give its name in "to"`)
		case taken[e.Path]:
			return nil, fault.Build.Errorf("two entries are copied to %q", e.Path)
		case dirs[e.Path]:
			return nil, fault.Build.Errorf("%q is the destination of a %s, and another destination lies below it", e.Path, e.Kind)
		}
		taken[e.Path] = true
	}
	return dirs, nil
}
