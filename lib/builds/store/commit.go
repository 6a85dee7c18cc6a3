package store

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/durable"
)

const (
	// commitDelay is how long work waits to share a flush; a killed process loses about that much.
	commitDelay = 100 * time.Millisecond
	// maxQueued bounds memory: whoever queues more does the committing.
	maxQueued = 1 << 15
)

// committer holds what is staged but not yet named, and what is published but
// not yet written. Its locks are taken in the order writing, naming, mu.
type committer struct {
	writing   sync.Mutex // held while publications are written
	linkDirs  dirSet     // under writing: directories with unflushed links
	naming    sync.Mutex // held while content is flushed and named
	namedDirs dirSet     // under naming: directories with unflushed names

	mu           sync.Mutex
	moves        []move
	publications []Publication
	staged       map[string]bool   // by final path, until named
	links        map[string]string // the targets of queued mappings by path, until written
	timer        *time.Timer
	err          error // the first failure; nothing is committed after it
}

// move is staged content and the name it will get.
type move struct{ from, to string }

type dirSet map[string]bool

func (d *dirSet) add(dir string) {
	if *d == nil {
		*d = dirSet{}
	}
	(*d)[dir] = true
}

func (d *dirSet) flush(flusher *durable.FileSystem) error {
	dirs := slices.Collect(maps.Keys(*d))
	clear(*d)
	return flusher.Flush(nil, dirs...)
}

// holds reports whether there is, or is about to be, an entry at path.
func (s *Store) holds(path string) (bool, error) {
	if s.isStaged(path) { // asked first, since an entry is named before it stops being staged
		return true, nil
	}
	_, err := disk.At(path).Stat()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) isStaged(path string) bool {
	s.commits.mu.Lock()
	defer s.commits.mu.Unlock()
	return s.commits.staged[path]
}

// enqueue hands over finished content, to be flushed and named. It is dropped if the name is taken.
func (s *Store) enqueue(from, to string) error {
	c := &s.commits
	c.mu.Lock()
	repeated := c.staged[to]
	if !repeated {
		if c.staged == nil {
			c.staged = map[string]bool{}
		}
		c.staged[to] = true
		c.moves = append(c.moves, move{from, to})
		s.schedule()
	}
	full, err := len(c.moves) >= maxQueued, c.err
	c.mu.Unlock()
	switch {
	case err != nil:
		return err
	case repeated:
		return disk.RemoveAll(from)
	case full:
		return s.commitContent()
	}
	return nil
}

// schedule arranges a commit soon. The caller holds mu.
func (s *Store) schedule() {
	if s.commits.timer == nil {
		s.commits.timer = time.AfterFunc(commitDelay, func() { _ = s.commit(false) }) // the error is remembered
	}
}

// Sync returns once everything added and published so far would survive a power cut.
func (s *Store) Sync() error { return s.commit(true) }

// Abandon drops whatever is not committed yet. Every later commit fails with the reason.
func (s *Store) Abandon(reason error) { _ = s.commits.fail(reason) }

// commit names all staged content and then writes the queued publications.
func (s *Store) commit(flushLinks bool) error {
	c := &s.commits
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	publications := c.publications
	c.publications = nil
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	c.mu.Unlock()

	err := s.commitContent()
	if err == nil && (flushLinks || len(publications) > 0) {
		err = s.flushNames(len(publications) > 0)
	}
	for i := 0; err == nil && i < len(publications); i++ {
		err = s.excuse(&publications[i], s.writeLinks(&publications[i]))
	}
	if err == nil && flushLinks {
		err = c.linkDirs.flush(s.flusher)
	}
	return c.fail(err)
}

// flushNames flushes the names given so far. Before a mapping that includes
// objects/ in any case: another process may have named the object just now.
func (s *Store) flushNames(forMappings bool) error {
	c := &s.commits
	c.naming.Lock()
	defer c.naming.Unlock()
	if forMappings {
		c.namedDirs.add(s.AreaDir(Objects))
	}
	return c.namedDirs.flush(s.flusher)
}

// flushShardLater has a shard flushed before the next mapping or Sync.
func (s *Store) flushShardLater(shard string) {
	c := &s.commits
	c.naming.Lock()
	defer c.naming.Unlock()
	c.namedDirs.add(s.AreaDir(FsFiles))
	c.namedDirs.add(shard)
}

// commitContent flushes all staged content at once, then names it in order of arrival.
func (s *Store) commitContent() error {
	c := &s.commits
	c.naming.Lock()
	defer c.naming.Unlock()
	c.mu.Lock()
	moves, err := c.moves, c.err
	c.moves = nil
	c.mu.Unlock()
	if err != nil || len(moves) == 0 {
		return err
	}

	roots := make([]string, len(moves))
	for i, m := range moves {
		roots[i] = m.from
	}
	err = s.flusher.FlushTrees(roots...)
	for i := 0; err == nil && i < len(moves); i++ {
		err = s.name(moves[i])
	}
	if err != nil {
		return c.fail(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range moves {
		delete(c.staged, m.to)
	}
	return nil
}

func (s *Store) name(m move) error {
	dir := filepath.Dir(m.to)
	s.commits.namedDirs.add(dir)
	err := durable.Rename(m.from, m.to)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) == s.AreaDir(FsFiles) {
		s.commits.namedDirs.add(s.AreaDir(FsFiles))
		if err = makeDir(dir, 0o755); err == nil {
			err = durable.Rename(m.from, m.to)
		}
	}
	if errors.Is(err, fs.ErrExist) || (isUnwritable(err) && dir == s.AreaDir(Records)) { // nothing depends on a record
		return disk.RemoveAll(m.from)
	}
	return err
}

// nameIfStaged names the content that belongs at path now, if it is still staged.
func (s *Store) nameIfStaged(path string) error {
	if !s.isStaged(path) {
		return nil
	}
	return s.commitContent()
}

func (c *committer) fail(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
	}
	return c.err
}
