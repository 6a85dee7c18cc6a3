// Package store is the content-addressed build store: objects, fs-files, the
// mappings from keys to objects, records and refs.
//
// Everything enters by one path: it is staged, hashed, flushed and only then
// named, and names are flushed before a mapping points at them. The calls that
// add and publish return once their work is staged; a committer shares the flushes
// among them. This Store sees its own additions at once. Other processes see them
// moments later, and they survive a power cut once Sync or Close has returned.
//
// A Store is safe for concurrent use, and many processes may write to one directory.
package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// Area is a directory in the store's root.
type Area string

// The eight areas of the format.
const (
	Objects    Area = "objects"
	FsFiles    Area = "fs-files"
	Builds     Area = "builds"
	Reuses     Area = "reuses"
	FsTrees    Area = "fs-trees"
	Records    Area = "object-records"
	ObjectRefs Area = "object-refs"
	FsTreeRefs Area = "fs-tree-refs"
)

// Areas beside the format, made when first needed.
const (
	Kept            Area = "kept"          // links, named by hash, to the objects that collection spares
	KeptNames       Area = "kept-names"    // copies of the refs that were made in keeping an object
	Cached          Area = "cached"        // links, named by hash, to the objects that bobr-cache may evict
	CacheNotes      Area = "cache-notes"   // its counters, and its journal of runs
	CommandCache    Area = "command-cache" // the unkeyed cache directories of commands
	Damaged         Area = "damaged"       // damaged content that was set aside
	Explain         Area = "explain"       // notes for why
	RepositoryCache Area = "repository-cache"
	Logs            Area = "logs"
	Work            Area = "work"
)

// CacheMeasured is an empty file in CacheNotes. It says that nothing but bobr-cache has removed an object of Cached since their size was measured.
const CacheMeasured = "measured"

// Areas lists the directories that every store has.
func Areas() []Area {
	return []Area{Objects, FsFiles, Builds, Reuses, FsTrees, Records, ObjectRefs, FsTreeRefs}
}

// OtherAreas lists the directories that a store may have beside those. Any further name in the root is not bobr's.
func OtherAreas() []Area {
	return []Area{Kept, KeptNames, Cached, CacheNotes, CommandCache, Damaged, Explain, RepositoryCache, Logs, Work}
}

// Access is how a store is opened.
type Access int

// All but the last two share the store with other processes.
const (
	ReadOnly        Access = iota // needs the whole layout and changes nothing
	ReadWrite                     // needs the root, and completes the layout
	Create                        // ReadWrite, making the root too
	Exclusive                     // ReadWrite once nobody else uses the store; for removing things
	ExclusiveIfIdle               // Exclusive, or at once a fault.Busy
)

// Store is an open store. Nothing but damaged content is removed from it until it is closed.
type Store struct {
	ctx      context.Context // of Open, for the checks and warnings of calls that take none
	dir      string
	shared   bool // by a group
	lock     *os.File
	flusher  *durable.FileSystem // opened before anything is staged
	complete sync.Map            // the object hashes found complete so far
	staging  staging
	commits  committer

	ownFsFiles    func() error
	materialising sync.Mutex // so that builds sharing a root make it once
	verifiedRoots sync.Map   // by hash, the one call of verifyRoot
}

// Exists reports whether dir has any part of a store's layout.
func Exists(dir string) bool {
	return slices.ContainsFunc(Areas(), func(area Area) bool {
		_, err := disk.At(filepath.Join(dir, string(area))).Stat()
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// Open opens the store at dir and locks it against collection.
func Open(ctx context.Context, dir string, access Access) (*Store, error) {
	root, err := resolveRoot(dir, access)
	if err != nil {
		return nil, err
	}
	s := &Store{ctx: ctx, dir: root, shared: isGroupDir(root)}
	s.ownFsFiles = sync.OnceValue(s.checkFsFilesOwner)
	s.staging.parent = root
	s.lock, err = lock(ctx, root, access)
	if err != nil {
		return nil, err
	}
	if err := s.checkLayout(access); err != nil {
		_ = s.lock.Close()
		return nil, err
	}
	s.flusher = durable.OpenFileSystem(root)
	return s, nil
}

func resolveRoot(dir string, access Access) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	root, err := filepath.EvalSymlinks(dir)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return root, err
	case access != Create:
		return "", fault.Invalid.Errorf("there is no store at %q: %w", dir, fs.ErrNotExist).
			WithHint("check the path; the first build or bobr-store add makes a store")
	}
	if err := MakeRoot(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *Store) checkLayout(access Access) error {
	created := false
	for _, area := range Areas() {
		stat, err := disk.At(s.AreaDir(area)).Stat()
		switch {
		case errors.Is(err, fs.ErrNotExist) && access == ReadOnly:
			return fault.Invalid.Errorf("%q is not a store: it has no %s directory", s.dir, area)
		case errors.Is(err, fs.ErrNotExist):
			created, err = true, s.MakeArea(area)
		case err == nil && stat.Kind != object.Dir:
			err = fault.Corrupt.Errorf("%q is a %s, not a directory", s.AreaDir(area), stat.Kind)
		}
		if err != nil {
			return err
		}
	}
	if created {
		return durable.Flush(s.dir)
	}
	return nil
}

// Close makes all that was added durable, removes this process's staging and
// releases the lock. Report nothing as stored until it, or Sync, has succeeded.
func (s *Store) Close() error {
	defer s.flusher.Close()
	return errors.Join(s.Sync(), s.staging.remove(), s.lock.Close())
}

// Dir is the root of the store, absolute and without symlinks.
func (s *Store) Dir() string { return s.dir }

// AreaDir is the path of an area.
func (s *Store) AreaDir(area Area) string { return s.dir + "/" + string(area) }

// In is the path of a name in an area.
func (s *Store) In(area Area, name string) string { return s.dir + "/" + string(area) + "/" + name }

// ObjectPath is where an object belongs. To read one that this Store may just
// have admitted, use Path.
func (s *Store) ObjectPath(hash object.Hash) string { return s.In(Objects, hash.String()) }

// FsFilePath is where an fs-file belongs.
func (s *Store) FsFilePath(hash object.FsFileHash) string { return s.In(FsFiles, fsFileName(hash)) }

func fsFileName(hash object.FsFileHash) string {
	name := hash.AppendHex(make([]byte, 3, 3+object.HexLen))
	name[0], name[1], name[2] = name[3], name[4], '/'
	return string(name)
}

// RecordPath is where an object's record belongs.
func (s *Store) RecordPath(hash object.Hash) string { return s.In(Records, hash.String()+".json") }
