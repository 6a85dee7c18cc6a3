package dir

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Put implements objstore.Store.
func (s *Store) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (tag string, err error) {
	err = s.do(ctx, "put", key, func(path string) error {
		s.flusher.fileSystem()
		// Directories are made on demand, and a Delete may prune one again at any moment.
		for {
			if opts.IfAbsent {
				tag, err = s.create(key, body)
			} else {
				tag, err = s.replace(key, body, opts.IfMatch)
			}
			if errors.Is(err, syscall.ENOTDIR) && s.exists() {
				return fault.Invalid.Errorf("a part of the key is itself an object")
			}
			if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if err := errors.Join(ctx.Err(), s.makeDirs(filepath.Dir(path))); err != nil {
				return err
			}
		}
	})
	return tag, err
}

func (s *Store) create(key string, body objstore.Body) (string, error) {
	path := s.path(key)
	f, err := durable.StageUnnamed(filepath.Dir(path), 0o666, func() (string, error) { return s.tempPath(key) })
	if err != nil {
		return "", err
	}
	defer f.Discard()
	info, err := s.fill(f.File, body)
	if err != nil {
		return "", err
	}
	linkErr := f.Link(path)
	if linkErr != nil && !errors.Is(linkErr, fs.ErrExist) {
		return "", linkErr
	}
	// The file is flushed again for its link count. A name found in place is
	// flushed too: its writer may have died before doing so.
	if err := s.flusher.flush(f.File, filepath.Dir(path)); err != nil {
		return "", err
	}
	if linkErr != nil {
		return "", fault.Conflict.Errorf("the key exists")
	}
	return etag(info), nil
}

func (s *Store) fill(f *os.File, body objstore.Body) (fs.FileInfo, error) {
	if n, err := io.Copy(f, objstore.NewReader(body)); err != nil {
		return nil, err
	} else if n != body.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	durable.BeginFlush(int(f.Fd())) // the disk works while this file waits for its round
	if err := s.flusher.flush(f, ""); err != nil {
		return nil, err
	}
	return f.Stat()
}

func (s *Store) replace(key string, body objstore.Body, ifMatch string) (string, error) {
	path := s.path(key)
	unlock, err := s.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	old, err := os.Stat(path)
	if err != nil && !isAbsent(err) {
		return "", err
	}
	if ifMatch != "" && (old == nil || etag(old) != ifMatch) {
		return "", fault.Conflict.Errorf("the object has changed")
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return "", err
	}
	temp, err := s.tempPath(key)
	if err != nil {
		return "", err
	}
	defer s.dropTemps(key)
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := s.fill(f, body)
	if err == nil && old != nil && !info.ModTime().After(old.ModTime()) {
		info, err = dateAfter(f, old)
	}
	if err != nil {
		return "", err
	}
	if err := durable.Replace(temp, path); err != nil {
		return "", err
	}
	return etag(info), s.flusher.flush(f, filepath.Dir(path))
}

// dateAfter keeps an ETag from coming round again, as it could because inode
// numbers are reused and the kernel's clock is coarse.
func dateAfter(f *os.File, old fs.FileInfo) (fs.FileInfo, error) {
	if err := os.Chtimes(f.Name(), time.Time{}, old.ModTime().Add(time.Microsecond)); err != nil {
		return nil, err
	}
	return f.Stat()
}

// Delete implements objstore.Store. It also removes what a killed Put of that
// key left behind, and the directories that it empties.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.do(ctx, "delete", key, func(path string) error {
		dir, err := s.unlink(key)
		if err != nil {
			return err
		}
		return s.flusher.fileSystem().Flush(nil, dir)
	})
}

// unlink returns the deepest directory that is left above key.
func (s *Store) unlink(key string) (string, error) {
	unlock, err := s.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	s.dropTemps(key)
	path := s.path(key)
	if err := syscall.Unlink(path); err != nil && !isAbsent(err) && !errors.Is(err, syscall.EISDIR) {
		return "", &fs.PathError{Op: "unlink", Path: path, Err: err}
	}
	dir := filepath.Dir(path)
	for dir != s.root {
		if err := syscall.Rmdir(dir); err != nil && !isAbsent(err) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

// lock excludes other replacements and deletions. Creation needs none, since it never overwrites.
func (s *Store) lock() (unlock func(), err error) {
	f, err := os.Open(s.root)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(os.NewSyscallError("flock", err), f.Close())
	}
	return func() { _ = f.Close() }, nil
}

// makeDirs creates dir and its parents, but never the root.
func (s *Store) makeDirs(dir string) error {
	if dir == s.root {
		_, err := os.Stat(dir)
		return err
	}
	s.flusher.forget(dir)
	for {
		err := os.Mkdir(dir, 0o777)
		if errors.Is(err, fs.ErrExist) {
			return refuseDangling(dir)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := s.makeDirs(filepath.Dir(dir)); err != nil {
			return err
		}
	}
}

func refuseDangling(path string) error {
	if _, err := os.Readlink(path); err != nil {
		return nil //nolint:nilerr // not a link
	}
	if _, err := os.Stat(path); err != nil {
		return fault.Local.Errorf("%s is a dangling symbolic link", path)
	}
	return nil
}

// Temporary files that need a name lie together and are named after their key,
// so that Delete finds them without reading a large directory.
func (s *Store) tempDir() string { return filepath.Join(s.root, durable.TempPrefix+"staging") }

func tempName(key string) string { return fmt.Sprintf("%x-", sha256.Sum256([]byte(key))) }

func (s *Store) tempPath(key string) (string, error) {
	return filepath.Join(s.tempDir(), tempName(key)+rand.Text()), s.makeDirs(s.tempDir())
}

func (s *Store) dropTemps(key string) {
	entries, err := os.ReadDir(s.tempDir())
	if err != nil {
		return
	}
	prefix := tempName(key)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(s.tempDir(), entry.Name()))
		}
	}
	_ = syscall.Rmdir(s.tempDir())
}
