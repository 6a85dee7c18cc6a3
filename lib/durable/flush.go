package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"bobr/lib/fdlimit"
)

// Flush makes the content of files, and the names in directories, survive a
// power cut, with one fsync each. For many, a FileSystem is faster.
func Flush(paths ...string) error { return flushEach(nil, paths, flushPath) }

func flushEach(files []*os.File, paths []string, flush func(path string) error) error {
	if len(files) == 0 && len(paths) == 1 {
		return flush(paths[0])
	}
	var group errgroup.Group
	group.SetLimit(fdlimit.Flushes())
	for _, file := range files {
		group.Go(file.Sync)
	}
	for _, path := range paths {
		group.Go(func() error { return flush(path) })
	}
	return group.Wait()
}

func flushPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// listTrees returns the files and directories at and below roots, but stops once it
// has more than limit. Symlinks are left out: they are flushed with their directory.
func listTrees(roots []string, limit int) (paths []string, _ error) {
	var dirs []string
	add := func(path string, kind fs.FileMode) {
		if kind != fs.ModeSymlink {
			paths = append(paths, path)
		}
		if kind.IsDir() {
			dirs = append(dirs, path)
		}
	}
	for i := 0; i < len(roots) && len(paths) <= limit; i++ {
		info, err := os.Lstat(roots[i])
		if err != nil {
			return nil, err
		}
		add(roots[i], info.Mode().Type())
	}
	for i := 0; i < len(dirs) && len(paths) <= limit; i++ {
		dir, err := os.Open(dirs[i])
		if err != nil {
			return nil, err
		}
		for err == nil && len(paths) <= limit {
			var entries []fs.DirEntry
			entries, err = dir.ReadDir(fewEntries)
			for _, entry := range entries {
				add(dirs[i]+"/"+entry.Name(), entry.Type())
			}
		}
		_ = dir.Close()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return paths, nil
}
