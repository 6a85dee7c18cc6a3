package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/observe"
)

// Publication is what gets written for an object: its record if it has none,
// then mappings, then refs. All but Hash is optional.
type Publication struct {
	Hash   object.Hash
	Build  object.BuildKey
	Reuses []object.ReuseKey
	Refs   []string
	Keep   bool // spare the object from collection, until Release takes that and Refs back

	// Optional makes a read-only or full store a warning. It is for a hit whose
	// result is handed over in another way than by its names.
	Optional bool

	// Built makes the record name Build and Inputs; otherwise it is neutral.
	Built  bool
	Inputs []object.Hash
	RunID  string
}

// Publish queues a publication of a complete object, and counts as a use of it.
// If all of it is in place, nothing else is written and nothing is flushed.
// What is to be kept is flushed even so, as a killed process may have put it there.
func (s *Store) Publish(ctx context.Context, p Publication) error {
	for _, name := range p.Refs {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	if err := s.RequireComplete(ctx, p.Hash); err != nil {
		return err
	}
	recorded, err := s.record(&p)
	if err == nil && p.Keep {
		err = s.flushShardsLater(ctx, p.Hash)
	}
	if err != nil {
		return s.excuse(&p, err)
	}
	mappings, target := s.mappingPaths(&p), LinkText(Objects, p.Hash)
	if recorded && !p.Keep && s.allPointAt(target, mappings) && s.allPointAt(target, s.refPaths(&p)) {
		return nil
	}
	if p.Optional {
		if err := unix.Access(s.AreaDir(Builds), unix.W_OK); err != nil { // such a store may refuse even a flush
			return s.excuse(&p, err)
		}
	}
	c := &s.commits
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.links == nil {
		c.links = map[string]string{}
	}
	for _, path := range mappings {
		c.links[path] = target
	}
	c.publications = append(c.publications, p)
	s.schedule()
	return c.err
}

// excuse returns err, unless the publication is optional and the store cannot be written to.
func (s *Store) excuse(p *Publication, err error) error {
	if !p.Optional || !isUnwritable(err) {
		return err
	}
	observe.Warnf(s.ctx, "the store could not note this use of %s, so its refs and keys are as they were: %v", p.Hash, err)
	return nil
}

func isUnwritable(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission)
}

// flushShardsLater has the names of an fs-tree's files flushed, whoever gave them.
func (s *Store) flushShardsLater(ctx context.Context, hash object.Hash) error {
	_, files, err := s.FsFilesOf(ctx, hash)
	if len(files) == 0 {
		return err
	}
	shards := map[byte]object.FsFileHash{}
	for _, file := range files {
		shards[file[0]] = file
	}
	if err := s.commitContent(); err != nil { // the shards must exist
		return err
	}
	for _, file := range shards {
		s.flushShardLater(filepath.Dir(s.FsFilePath(file)))
	}
	return nil
}

func (s *Store) mappingPaths(p *Publication) []string {
	paths := make([]string, 0, len(p.Reuses)+2)
	for _, key := range p.Reuses {
		paths = append(paths, s.In(Reuses, key.String()))
	}
	if !p.Build.IsZero() {
		paths = append(paths, s.In(Builds, p.Build.String()))
	}
	if p.Keep {
		paths = append(paths, s.In(Kept, p.Hash.String()))
		for _, name := range p.Refs {
			paths = append(paths, s.In(KeptNames, name))
		}
	}
	return paths
}

func (s *Store) refPaths(p *Publication) []string {
	paths := make([]string, len(p.Refs))
	for i, name := range p.Refs {
		paths[i] = s.In(ObjectRefs, name)
	}
	return paths
}

func (s *Store) allPointAt(target string, paths []string) bool {
	for _, path := range paths {
		if text, err := s.linkAt(path); err != nil || text != target {
			return false
		}
	}
	return true
}

// writeLinks writes a publication's links, once its object's name is flushed.
func (s *Store) writeLinks(p *Publication) error {
	c := &s.commits
	if p.Keep {
		if err := errors.Join(s.MakeArea(Kept), s.MakeArea(KeptNames)); err != nil {
			return err
		}
		c.linkDirs.add(s.dir)
	}
	links := linker{target: LinkText(Objects, p.Hash)}
	mappings := s.mappingPaths(p)
	for _, path := range mappings {
		c.linkDirs.add(filepath.Dir(path))
		if err := links.set(path, durable.Symlink); err != nil {
			return err
		}
	}
	for _, name := range p.Refs {
		c.linkDirs.add(s.AreaDir(ObjectRefs))
		if err := s.setRef(&links, p.Hash, ObjectRefs, name); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, path := range mappings {
		if c.links[path] == links.target {
			delete(c.links, path)
		}
	}
	return nil
}

// linker points several paths at one target. The text is too long to fit in an
// inode, so every new symlink costs a disk block; a hard link to the first costs neither.
type linker struct{ target, first string }

// set makes the link at path, calling replace if something else is there.
func (l *linker) set(path string, replace func(target, path string) error) error {
	at := disk.At(path)
	if l.first == "" || at.Link(disk.At(l.first)) != nil {
		err := at.MakeSymlink(disk.Form{}, l.target)
		if err == nil {
			l.first = path
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// Checked after a hard link too: another process may have replaced the first.
	if text, err := at.Readlink(); err == nil && text == l.target {
		return nil
	}
	return replace(l.target, path)
}
