package durable

import (
	"errors"
	"os"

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
