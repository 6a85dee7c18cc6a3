// Package dir keeps objects as files: a key is a path below one directory.
// Content is flushed before it is named, and the name before Put returns.
// Concurrent calls share their flushes, so many writers at once are
// much faster than one after another.
package dir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Store is a directory of objects, which many processes may use at once.
type Store struct {
	root    string
	flusher flusher
}

var _ objstore.Store = (*Store)(nil)

// Open is the objstore.Opener of file:///path.
func Open(u *url.URL, _ objstore.Settings) (objstore.Store, error) { return New(u.Path), nil }

// New returns the store at root. It does no I/O and never creates root, so
// that an unmounted volume is an error (objstore.ErrNoBucket).
func New(root string) *Store {
	root = filepath.Clean(root)
	fileSystem := sync.OnceValue(func() *durable.FileSystem { return durable.OpenFileSystem(root) })
	return &Store{root: root, flusher: flusher{root: root, fileSystem: fileSystem, anchored: map[string]bool{}}}
}

func (s *Store) path(key string) string { return filepath.Join(s.root, key) }

// do runs one request on the file of key and gives its error a category.
func (s *Store) do(ctx context.Context, op, key string, request func(path string) error) error {
	if err := objstore.CheckRequest(op, key); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return &objstore.Error{Op: op, Key: key, Cause: s.classify(err), NoEffect: true}
	}
	err := request(s.path(key))
	if err == nil {
		return nil
	}
	cause := s.classify(err)
	return &objstore.Error{Op: op, Key: key, Cause: cause, NoEffect: cause.Kind != fault.Local}
}

func (s *Store) classify(err error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	switch {
	case isAbsent(err) && !s.exists():
		return fault.Invalid.Errorf("%s: %w", s.root, objstore.ErrNoBucket).
			WithHint("check the path, and that its volume is mounted")
	case isAbsent(err):
		return fault.Missing.Errorf("no such object in %s", s.root)
	case errors.Is(err, fs.ErrPermission):
		return fault.Unauthorized.Errorf("%w", err).WithHint("check the owner and mode of %s", s.root)
	case errors.Is(err, syscall.ENAMETOOLONG):
		return fault.Invalid.Errorf("%w", err)
	}
	return fault.KindOf(err).Errorf("%w", err)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s *Store) exists() bool {
	info, err := os.Stat(s.root)
	return err == nil && info.IsDir()
}

// etag changes whenever a key is replaced, since replace moves the time forward.
func etag(info fs.FileInfo) string {
	return fmt.Sprintf(`"%x-%x-%x"`, info.Sys().(*syscall.Stat_t).Ino, info.ModTime().UnixNano(), info.Size())
}

// Get implements objstore.Store.
func (s *Store) Get(ctx context.Context, key string, opts objstore.GetOptions) (object *objstore.Object, err error) {
	err = s.do(ctx, "get", key, func(path string) error {
		// O_NONBLOCK keeps a FIFO in the key's place from hanging the open.
		f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		if object, err = open(f, opts); err != nil {
			_ = f.Close()
		}
		return err
	})
	return object, err
}

func open(f *os.File, opts objstore.GetOptions) (*objstore.Object, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	tag := etag(info)
	switch {
	case !info.Mode().IsRegular():
		return nil, fs.ErrNotExist
	case opts.Revision != "":
		return nil, fault.Invalid.Errorf("a directory keeps no revisions")
	case opts.IfNoneMatch == tag:
		return nil, fault.Conflict.Errorf("%w", objstore.ErrNotModified)
	case opts.Ranged() && opts.Offset >= info.Size():
		return nil, fault.Invalid.Errorf("the range starts past the end of the object")
	}
	size := info.Size() - opts.Offset
	if opts.Length > 0 {
		size = min(size, opts.Length)
	}
	body := struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, opts.Offset, size), f}
	return &objstore.Object{
		Body: body, Size: size, Offset: opts.Offset, ETag: tag, Modified: info.ModTime(), Now: time.Now(),
	}, nil
}

// List implements objstore.Store.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) {
		now := time.Now()
		err := fs.WalkDir(os.DirFS(s.root), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil && entry.Type().IsRegular() && strings.HasPrefix(key, prefix) {
				info, err = entry.Info()
			}
			switch {
			case isAbsent(err) && s.exists():
				return nil
			case err != nil:
				return err
			case strings.HasPrefix(entry.Name(), durable.TempPrefix):
				return skip(entry)
			case info != nil && !yield(objstore.Entry{Key: key, Size: info.Size(), Modified: info.ModTime(), Now: now}, nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield(objstore.Entry{}, &objstore.Error{Op: "list", Key: prefix, Cause: s.classify(err), NoEffect: true})
		}
	}
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
