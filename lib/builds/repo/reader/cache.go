package reader

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/durable"
	"bobr/lib/objstore"
	"bobr/lib/objstore/dir"
)

const (
	masterFile  = "master.cose"
	etagFile    = "master.etag"
	lockFile    = "master.lock"
	outageFile  = "unreachable"
	silenceFile = "silent"

	// unnamedLife is how long metadata outlives its master, for the runs that still use it.
	unnamedLife = 24 * time.Hour
	// outageMemory is how long a failure to reach the repository makes later runs less patient.
	outageMemory = 10 * time.Minute
)

// cache is the directory of one repository's metadata, or "" for none. Nothing
// in it is trusted: callers verify whatever they read.
type cache string

func cacheOf(root string, master *url.URL) cache {
	if root == "" {
		return ""
	}
	return cache(filepath.Join(root, "repositories", object.Digest(sha256.Sum256([]byte(master.String()))).String()))
}

func entryOf(key repoformat.Key) string { return "metadata/" + key.String() }

func (c cache) path(name string) string { return filepath.Join(string(c), name) }

func (c cache) read(ctx context.Context, name string, limit int64) (data []byte, ok bool) {
	if c == "" {
		return nil, false
	}
	file, err := dir.New(string(c)).Get(ctx, name, objstore.GetOptions{})
	if err != nil {
		return nil, false
	}
	defer file.Body.Close()
	data, err = readAll(file, limit)
	return data, err == nil
}

func (c cache) write(name string, data []byte) error {
	if c == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path(name)), 0o777); err != nil {
		return err
	}
	return durable.ReplaceFile(c.path(name), data, 0o644)
}

func (c cache) remove(name string) {
	if c != "" {
		_ = os.Remove(c.path(name))
	}
}

func (c cache) has(name string) bool {
	_, err := os.Stat(c.path(name))
	return c != "" && err == nil
}

// recent reports whether an earlier run left that note within outageMemory.
func (c cache) recent(note string) bool {
	info, err := os.Stat(c.path(note))
	return c != "" && err == nil && time.Since(info.ModTime()) < outageMemory
}

// lock keeps other processes from replacing the master between a comparison and a write.
func (c cache) lock() (unlock func(), err error) {
	unlock = func() {}
	if c == "" {
		return unlock, nil
	}
	if err := durable.MkdirAll(string(c), 0o777); err != nil {
		return unlock, err
	}
	file, err := os.OpenFile(c.path(lockFile), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return unlock, err
	}
	return func() { _ = file.Close() }, os.NewSyscallError("flock", syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
}

// storeMaster never leaves an ETag beside a master that it does not describe.
func (c cache) storeMaster(master *repoformat.Master, etag string) error {
	if c == "" {
		return nil
	}
	if err := os.Remove(c.path(etagFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := c.write(masterFile, master.Bytes); err != nil {
		return err
	}
	c.prune(master)
	if etag == "" {
		return nil
	}
	return c.write(etagFile, []byte(etag))
}

// prune deletes old temporary files, and old metadata that master does not name.
func (c cache) prune(master *repoformat.Master) {
	named := map[string]bool{}
	for _, slot := range master.Slots {
		named[entryOf(repoformat.Locators.Key(slot.FileList))] = true
		for _, key := range slot.Metadata() {
			named[entryOf(key)] = true
		}
	}
	_ = fs.WalkDir(os.DirFS(string(c)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || named[name] {
			return err
		}
		if strings.HasPrefix(name, "metadata/") || strings.HasPrefix(name, durable.TempPrefix) {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unnamedLife {
				c.remove(name)
			}
		}
		return nil
	})
}
