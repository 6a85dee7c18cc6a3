package durable

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"sync"
	"syscall"
	"time"
)

// One syncfs takes under half the time of an fsync for each entry, but it also waits
// for other programs' writes. These are the terms of the choice; see prefersSyncfs.
const (
	fewEntries  = 64
	smallGroup  = 4
	maxBacklog  = 256 << 20
	slowSyncfs  = 100 * time.Millisecond
	maxSlowRuns = 2
)

// syncfsSupport is what syncfs does on a file system.
type syncfsSupport int

const (
	syncfsUseless  syncfsSupport = iota // it may not reach the disk, as on FUSE
	syncfsSilent                        // it may succeed although a write failed
	syncfsReliable                      // it reports every write that failed since the descriptor was opened
)

// FileSystem flushes groups of entries on one file system, by whichever way is faster.
//
// Open it before writing what it is to flush. syncfs reports a failed write only to
// descriptors that are older than the failure, once any process has been told of it.
// A FileSystem is safe for concurrent use.
type FileSystem struct {
	mu       sync.Mutex // held during syncfs, which reports a failure to only one caller
	dir      *os.File   // nil if it could not be opened
	failed   bool       // syncfs has reported a failure, and will not repeat it; fsync still names the file
	entries  int        // flushed so far
	slowRuns int        // calls of syncfs in a row that were slow
}

// OpenFileSystem returns the file system of dir. If dir cannot be opened, entries are flushed singly.
func OpenFileSystem(dir string) *FileSystem {
	file, _ := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	return &FileSystem{dir: file}
}

// Close releases the descriptor.
func (f *FileSystem) Close() { _ = f.dir.Close() }

// Flush makes the content of open files, and the names in directories, survive a
// power cut. A directory that is gone has no names left to flush.
func (f *FileSystem) Flush(files []*os.File, dirs ...string) error {
	if done, err := f.FlushAll(len(files) + len(dirs)); done {
		return err
	}
	return flushEach(files, dirs, func(dir string) error {
		err := flushPath(dir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil
		}
		return err
	})
}

// FlushTrees is Flush for staged files, symlinks and directories, with all that they hold.
func (f *FileSystem) FlushTrees(roots ...string) error {
	paths, err := listTrees(roots, fewEntries)
	if done, err := f.FlushAll(len(paths)); done {
		return err
	}
	if len(paths) > fewEntries {
		paths, err = listTrees(roots, math.MaxInt)
	}
	if err == nil {
		err = Flush(paths...)
	}
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENAMETOOLONG) {
		return err
	}
	// Some entry cannot be opened, so syncfs is the only way.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.support() == syncfsUseless {
		return err
	}
	return f.syncfs()
}

// FlushAll flushes the whole file system, if that is a safe and faster way to flush
// so many entries. Unless it is done, the caller flushes them singly.
func (f *FileSystem) FlushAll(entries int) (done bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	prefers := f.prefersSyncfs(entries)
	f.entries += entries
	if !prefers || f.support() != syncfsReliable {
		return false, nil
	}
	return true, f.syncfs()
}

// prefersSyncfs is true for a large group. A long series of small groups gains as
// much, but only while there is little else to wait for.
func (f *FileSystem) prefersSyncfs(entries int) bool {
	if entries > fewEntries {
		return true
	}
	return entries >= smallGroup && f.entries > fewEntries && f.slowRuns < maxSlowRuns && unflushedBytes() <= maxBacklog
}

func (f *FileSystem) support() syncfsSupport {
	if f.dir == nil || f.failed {
		return syncfsUseless
	}
	return syncfsSupportOf(f.dir)
}

func (f *FileSystem) syncfs() error {
	start := time.Now()
	err := syncFileSystem(f.dir)
	f.failed = err != nil
	f.slowRuns++
	if time.Since(start) < slowSyncfs {
		f.slowRuns = 0
	}
	return err
}
