package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// singleFlushLimit is where one syncfs starts to beat flushing entries singly.
// Below it syncfs is avoided, because it also waits for other programs' writes.
const singleFlushLimit = 64

// Flush makes the content of files, and the names in directories, survive a
// power cut. All paths lie on one file system.
func Flush(paths ...string) error {
	if len(paths) == 1 {
		return withFile(paths[0], (*os.File).Sync)
	}
	if len(paths) > singleFlushLimit {
		return FlushAll(paths[0])
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, path := range paths {
		group.Go(func() error { return withFile(path, (*os.File).Sync) })
	}
	return group.Wait()
}

// FlushAll flushes the whole file system that holds path.
func FlushAll(path string) error { return withFile(path, syncFileSystem) }

func withFile(path string, do func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(do(f), f.Close())
}

// FlushTrees is Flush for staged files, symlinks and directories with all that
// they hold. All lie on one file system, which also holds the directory dir.
func FlushTrees(dir string, roots ...string) error {
	var paths []string
	for _, root := range roots {
		if !listFew(root, &paths) {
			return FlushAll(dir)
		}
	}
	err := Flush(paths...)
	if errors.Is(err, fs.ErrPermission) { // an entry that its owner may not open
		return FlushAll(dir)
	}
	return err
}

// listFew appends what must be flushed at and below path, unless that is too much to flush singly.
func listFew(path string, paths *[]string) bool {
	info, err := os.Lstat(path)
	if err != nil || len(*paths) == singleFlushLimit {
		return false
	}
	if info.Mode().Type() == fs.ModeSymlink {
		return true // it is flushed with its directory
	}
	*paths = append(*paths, path)
	if !info.IsDir() {
		return true
	}
	var names []string
	err = withFile(path, func(dir *os.File) (err error) {
		names, err = dir.Readdirnames(singleFlushLimit)
		return err
	})
	if (err != nil && !errors.Is(err, io.EOF)) || len(names) == singleFlushLimit {
		return false
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !listFew(path+"/"+name, paths) })
}
