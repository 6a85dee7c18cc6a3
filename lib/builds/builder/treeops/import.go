package treeops

import (
	"cmp"
	"context"
	"errors"
	"os"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/glob"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Import is FsTreeImport: it gives a directory the owners and modes that its rules choose.
func Import(ctx context.Context, st *store.Store, job *builder.Job, cfg *ImportConfig) (builder.Output, error) {
	input := job.Input("input")
	if info, err := os.Stat(input.Path); err == nil && !info.IsDir() {
		return nil, fault.Build.Errorf("input is a file or an fs-tree, and FsTreeImport needs a directory")
	}
	texts := make([]string, len(cfg.Install.Rules))
	for i, rule := range cfg.Install.Rules {
		texts[i] = rule.Path
	}
	patterns, err := compileAll(texts)
	if err != nil {
		return nil, err
	}
	tree, err := st.Intern(ctx, input.Path, installer{cfg.Install.Rules, patterns}.attrs)
	if err == nil {
		err = input.VerifyCopy(ctx, tree.Source)
	}
	if errors.Is(err, fault.Invalid) {
		err = fault.Build.Errorf("%w", err)
	}
	return builder.Admitted{Hash: tree.Hash}, err
}

type installer struct {
	rules    []InstallRule
	patterns []*glob.Pattern
}

func (in installer) attrs(path string, stat disk.Stat) (fstree.Attrs, error) {
	var all InstallAttrs
	matched := false
	for i, rule := range in.rules {
		if in.patterns[i].MatchOrPrefix(path) {
			matched = true
			all.UID, all.GID = cmp.Or(rule.Attrs.UID, all.UID), cmp.Or(rule.Attrs.GID, all.GID)
			all.DirectoryMode = cmp.Or(rule.Attrs.DirectoryMode, all.DirectoryMode)
			all.RegularFileMode = cmp.Or(rule.Attrs.RegularFileMode, all.RegularFileMode)
			all.ExecutableFileMode = cmp.Or(rule.Attrs.ExecutableFileMode, all.ExecutableFileMode)
		}
	}
	mode, missing := modeFor(all, stat)
	switch {
	case !matched:
		missing = "anything"
	case all.UID == nil:
		missing = "uid"
	case all.GID == nil:
		missing = "gid"
	case mode != nil:
		return fstree.Attrs{UID: *all.UID, GID: *all.GID, Mode: *mode}, nil
	}
	return fstree.Attrs{}, fault.Build.Errorf("no install rule gives %s to %q", missing, cmp.Or(path, "the root")).
		WithHint(`start with a rule for the path "**" that sets all five attributes`)
}

func modeFor(attrs InstallAttrs, stat disk.Stat) (mode *uint32, field string) {
	switch {
	case stat.Kind == object.Symlink:
		return new(uint32), ""
	case stat.Kind == object.Dir:
		return attrs.DirectoryMode, "directory_mode"
	case object.Executable(stat.Mode):
		return attrs.ExecutableFileMode, "executable_file_mode"
	default:
		return attrs.RegularFileMode, "regular_file_mode"
	}
}
