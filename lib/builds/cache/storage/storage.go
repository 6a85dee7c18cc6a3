// Package storage keeps the command cache in a store, as ordinary file objects and mappings. It
// knows nothing of their content. A link in store.Cached marks each object as the cache's own,
// and so as one that may be evicted.
//
// Nothing here is flushed. Every object is checked against its hash whenever it is read, so
// what a power cut spoils is a miss, and the next write of that object replaces it.
// Reading takes no lock, for the same reason.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// DefaultMaxSize is the most disk space that the cache takes unless told otherwise.
const DefaultMaxSize = 10 << 30

// lockWait is how long a write waits for maintenance of the store, before it gives up.
const lockWait = time.Second

// Store is the command cache's part of the store at Dir, which is made at the first write.
type Store struct {
	Dir     string // absolute
	MaxSize int64  // in bytes of disk
}

func (s Store) in(area store.Area, name string) string {
	return s.Dir + "/" + string(area) + "/" + name
}

// Lookup returns the object that a key of store.Builds or store.Reuses maps to. It may be gone.
func (s Store) Lookup(area store.Area, key [32]byte) (object.Hash, bool) {
	text, _ := disk.At(s.in(area, object.Digest(key).String())).Readlink() // no text is no hash
	return store.ParseLink(store.Objects, text)
}

// Ref returns the object that has a name.
func (s Store) Ref(name string) (object.Hash, bool) {
	text, _ := disk.At(s.in(store.ObjectRefs, name)).Readlink()
	return store.ParseLink(store.Objects, text)
}

// Path is where an object lies.
func (s Store) Path(hash object.Hash) string { return s.in(store.Objects, hash.String()) }

// Has reports whether an object is there, sound or not.
func (s Store) Has(hash object.Hash) bool {
	_, err := disk.At(s.Path(hash)).Stat()
	return err == nil
}

// IsOwnMapping reports whether Map made a key's mapping to an object, and not an import: only Map links it to the object's mark.
// It is false where that link could not be made, or was lost in copying the store.
func (s Store) IsOwnMapping(area store.Area, key [32]byte, hash object.Hash) bool {
	mapping, mappingErr := disk.At(s.in(area, object.Digest(key).String())).Stat()
	mark, markErr := disk.At(s.in(store.Cached, hash.String())).Stat()
	return mappingErr == nil && markErr == nil && mapping.Ino == mark.Ino
}

// IsPrivate reports whether an object is there, and was added as a private one.
func (s Store) IsPrivate(hash object.Hash) bool {
	stat, err := disk.At(s.Path(hash)).Stat()
	return err == nil && stat.Kind == object.File && stat.Mode&0o004 == 0
}

// Object is an open object, whose content is not yet verified.
type Object struct {
	io.ReaderAt
	Size int64

	file *os.File
	hash object.Hash
}

// Open opens a file object.
func (s Store) Open(hash object.Hash) (*Object, error) {
	path := s.in(store.Objects, hash.String())
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Object{file, info.Size(), file, hash}, nil
}

// CopyTo writes the whole object to w. Whatever w got is to be discarded unless it succeeds.
func (o *Object) CopyTo(ctx context.Context, w io.Writer) error {
	scan, err := object.Sum(ctx, w, io.NewSectionReader(o.file, 0, o.Size))
	if err != nil {
		return err
	}
	return store.CheckObject(o.hash, scan.Hash(false))
}

// Close releases the object.
func (o *Object) Close() { _ = o.file.Close() }

// Read returns the verified content of an object of at most limit bytes.
func (s Store) Read(hash object.Hash, limit int64) ([]byte, error) {
	o, err := s.Open(hash)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	if o.Size > limit {
		return nil, fault.Invalid.Errorf("object %s has %d bytes, above the limit of %d", hash, o.Size, limit)
	}
	data := make([]byte, o.Size)
	if _, err := o.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return data, store.CheckObject(hash, object.ContentOf(data).Hash(false))
}

// Use notes that an object was used now, where store.LastUse looks: on its record or, without one, in its ctime.
func (s Store) Use(hash object.Hash) {
	name := hash.String()
	if disk.At(s.in(store.Records, name+".json")).Touch() != nil {
		canonical := unix.NsecToTimespec(object.CanonicalTime)
		_ = unix.UtimesNano(s.in(store.Objects, name), []unix.Timespec{canonical, canonical}) // a read-only store does not learn of it
	}
}

// CheckWritable says why nothing could be stored, if that can be told without trying.
func (s Store) CheckWritable() error {
	objects := s.in(store.Objects, "")
	err := unix.Access(objects, unix.W_OK)
	if errors.Is(err, unix.ENOENT) {
		return store.MakeRoot(s.Dir)
	}
	if err != nil {
		return &fs.PathError{Op: "write to", Path: objects, Err: err}
	}
	return nil
}

// Writer adds to the cache. It holds the store's shared lock.
type Writer struct {
	Store
	// Added is the disk space that it has taken, for the counter Bytes.
	Added int64

	lock io.Closer
}

// Lock opens the store, making it if need be. While maintenance holds it, the error is context.DeadlineExceeded.
func (s Store) Lock(ctx context.Context) (*store.Store, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	return store.Open(ctx, s.Dir, store.Create)
}

// Begin locks the store for writing.
func (s Store) Begin(ctx context.Context) (*Writer, error) {
	opened, err := s.Lock(ctx)
	if err != nil {
		return nil, err
	}
	return &Writer{Store: s, lock: opened}, nil
}

// UnderLock returns a writer for a caller that has the store open. It needs no Close.
func (s Store) UnderLock(opened *store.Store) *Writer { return &Writer{Store: s, lock: opened} }

// Close releases the lock.
func (w *Writer) Close() { _ = w.lock.Close() }

// Add makes an object of content. Only its owner can read a private one.
func (w *Writer) Add(ctx context.Context, content io.Reader, private bool) (object.Hash, error) {
	return w.add(ctx, content, private, object.Hash{})
}

// AddFetched makes the cache's own object of content. Unless that has the wanted hash, it is a fault.Corrupt and is not kept.
func (w *Writer) AddFetched(ctx context.Context, content io.Reader, want object.Hash) error {
	if _, err := w.add(ctx, content, false, want); err != nil {
		return err
	}
	return w.mark(want)
}

func (w *Writer) add(ctx context.Context, content io.Reader, private bool, want object.Hash) (object.Hash, error) {
	objects := w.in(store.Objects, "")
	tempPath := func() (string, error) { return durable.TempPath(objects), nil }
	staged, err := durable.StageUnnamed(objects, 0o600, tempPath)
	if err != nil {
		return object.Hash{}, err
	}
	defer staged.Discard()
	scan, err := object.Sum(ctx, staged, content)
	if err != nil {
		return object.Hash{}, err
	}
	hash := scan.Hash(false)
	if !want.IsZero() && hash != want {
		return hash, fault.Corrupt.Errorf("content offered as object %s hashes to %s", want, hash)
	}
	if err := object.CheckUnambiguous(hash.String(), scan.Head(), scan.Size, true); err != nil {
		return hash, err
	}
	path := w.in(store.Objects, hash.String())
	// An object that is there already gives way, as it may be damaged. It stays private if it was.
	old, oldErr := disk.At(path).Stat()
	if !private && (oldErr != nil || old.Mode&0o004 != 0) {
		if err := staged.Chmod(0o644); err != nil {
			return hash, err
		}
	}
	if err := replaceWithLink(path, staged.Link); err != nil {
		return hash, err
	}
	w.Use(hash)
	if oldErr != nil {
		w.Added += diskSize(path)
	}
	return hash, nil
}

// mark makes an object the cache's own.
func (w *Writer) mark(hash object.Hash) error {
	target, mark := store.LinkText(store.Objects, hash), w.in(store.Cached, hash.String())
	err := os.Symlink(target, mark)
	if errors.Is(err, fs.ErrNotExist) {
		_ = store.MakeAreaIn(w.Dir, store.Cached)
		err = os.Symlink(target, mark)
	}
	if err == nil {
		w.Added += diskSize(mark)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Map points a key at an object, and makes that object the cache's own. It counts as a use, so that a trim
// under way spares the object. One that was fetched before this writer took the lock may be gone already.
func (w *Writer) Map(area store.Area, key [32]byte, hash object.Hash) error {
	if _, err := disk.At(w.Path(hash)).Stat(); err != nil {
		return err
	}
	w.Use(hash)
	if err := w.mark(hash); err != nil {
		return err
	}
	target, mark := store.LinkText(store.Objects, hash), w.in(store.Cached, hash.String())
	// The text does not fit in an inode, so a symlink costs a block. A hard link to one does not.
	mapping := w.in(area, object.Digest(key).String())
	_ = replaceWithLink(mapping, func(path string) error { return disk.At(path).Link(disk.At(mark)) })
	if mapped, _ := w.Lookup(area, key); mapped == hash {
		return nil
	}
	return durable.Symlink(target, mapping)
}

// replaceWithLink makes a hard link at path, in place of whatever is there.
func replaceWithLink(path string, link func(path string) error) error {
	err := link(path)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp := durable.TempPath(filepath.Dir(path))
	if err := link(temp); err != nil {
		return err
	}
	err = durable.Replace(temp, path)
	_ = os.Remove(temp) // a rename onto another link to the same file leaves both
	return err
}

func diskSize(path string) int64 {
	stat, _ := disk.At(path).Stat() // what is gone takes no space
	return stat.Allocated
}
