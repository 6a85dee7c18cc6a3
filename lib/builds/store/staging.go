package store

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"bobr/lib/builds/disk"
	"bobr/lib/durable"
)

const (
	// The kernel creates one entry at a time in a directory, and searches it for
	// each, so a busy Store stages in several at once and moves on as they fill.
	subdirsAtOnce = 4
	subdirEntries = 32
	subdirs       = 128
	subdirsAfter  = 64
)

// staging is a private temporary directory in the store's root, made on first
// use. If the process dies, collection removes it.
type staging struct {
	parent   string
	dir      string
	uid, gid uint32 // the owner that new entries get
	count    atomic.Int64
	made     [1 + subdirs]struct {
		sync.Once
		err error
	}
}

// Scratch returns an unused path on the store's file system, where the caller
// may create something to Admit. Whatever is left there goes when the Store is closed.
func (s *Store) Scratch() (string, error) { return s.staging.path() }

func (st *staging) path() (string, error) {
	top := &st.made[subdirs]
	top.Do(func() { top.err = st.create() })
	if top.err != nil {
		return "", top.err
	}
	n := st.count.Add(1)
	if n <= subdirsAfter {
		return st.dir + "/" + strconv.FormatInt(n, 10), nil
	}
	i := (n%subdirsAtOnce + n/(subdirsAtOnce*subdirEntries)*subdirsAtOnce) % subdirs
	subdir, dir := &st.made[i], st.dir+"/d"+strconv.FormatInt(i, 10)
	subdir.Do(func() { subdir.err = makeDir(dir, 0o700) })
	return dir + "/" + strconv.FormatInt(n, 10), subdir.err
}

func (st *staging) create() error {
	dir := durable.TempPath(st.parent)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	st.dir = dir
	stat, err := disk.At(dir).Stat()
	st.uid, st.gid = stat.UID, stat.GID
	return err
}

func (st *staging) remove() error {
	if st.dir == "" {
		return nil
	}
	return disk.RemoveAll(st.dir)
}

// stage lets create make an entry at a scratch path, and removes what it left if it fails.
func (s *Store) stage(create func(path string) error) (string, error) {
	path, err := s.Scratch()
	if err != nil {
		return "", err
	}
	if err := create(path); err != nil {
		_ = disk.RemoveAll(path)
		return "", err
	}
	return path, nil
}
