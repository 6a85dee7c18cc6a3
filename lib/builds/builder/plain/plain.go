// Package plain holds the builders that need no program and no fs-tree: Tree, Bundle and Group.
package plain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Group yields the empty file.
func Group(context.Context, *store.Store, *builder.Job) (builder.Output, error) {
	return builder.File{}, nil
}

// Tree yields the entries of its config.
func Tree(ctx context.Context, _ *store.Store, job *builder.Job, config *TreeConfig) (builder.Output, error) {
	if file, ok := config.soleFile(); ok {
		return builder.File{Data: []byte(*file.Text), Executable: *file.Executable}, nil
	}
	out, err := job.OutputDir()
	if err != nil {
		return nil, err
	}
	for _, entry := range config.Tree.Entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := writeEntry(filepath.Join(out, entry.place()), entry); err != nil {
			return nil, err
		}
	}
	return builder.Staged{Path: out}, nil
}

// writeEntry follows no link: planning refused every path below a file or symlink.
func writeEntry(path string, entry Entry) error {
	if entry.Type == entryDir {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if entry.Type == entrySymlink {
		return os.Symlink(entry.Target, path)
	}
	if err := os.WriteFile(path, []byte(*entry.Text), 0o644); err != nil || !*entry.Executable {
		return err
	}
	return os.Chmod(path, 0o755)
}

// Bundle yields a directory with one file from each input, named after the input.
func Bundle(ctx context.Context, _ *store.Store, job *builder.Job) (builder.Output, error) {
	out, err := job.OutputDir()
	if err != nil {
		return nil, err
	}
	for _, input := range job.Inputs {
		if err := bundle(ctx, input, filepath.Join(out, input.Name)); err != nil {
			return nil, err
		}
	}
	return builder.Staged{Path: out, SharesFiles: true}, nil
}

// bundle links the input's file where it can. One of a root is always copied,
// since it has an owner and a mode, perhaps set-uid, that no object may have.
func bundle(ctx context.Context, input builder.Input, to string) error {
	if err := input.Verify(ctx); err != nil {
		return err
	}
	file, err := soleFile(input)
	if err != nil {
		return err
	}
	if !input.IsRoot() {
		if err := os.Link(file, to); !errors.Is(err, syscall.EMLINK) && !errors.Is(err, syscall.EPERM) { // EPERM: another user's file
			return err
		}
	}
	_, err = ondisk.Copy(ctx, file, to, ondisk.Options{})
	return err
}

func soleFile(input builder.Input) (string, error) {
	info, err := os.Lstat(input.Path)
	if err != nil || info.Mode().IsRegular() {
		return input.Path, err
	}
	entries, err := os.ReadDir(input.Path)
	if err != nil {
		return "", err
	}
	var files []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, entry.Name())
		}
	}
	if len(files) != 1 {
		return "", fault.Build.Errorf("input %s has %d regular files at its top level, and Bundle needs exactly one", input.Name, len(files))
	}
	return filepath.Join(input.Path, files[0]), nil
}
