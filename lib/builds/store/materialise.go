package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// Materialise returns a real directory for an fs-tree, building it if need be,
// and points the fs-tree refs with those names at it. Its files are the store's
// own inodes: never write to them.
func (s *Store) Materialise(ctx context.Context, hash object.Hash, refs ...string) (string, error) {
	if err := s.RequireOwnFsFiles(); err != nil {
		return "", err
	}
	root := s.In(FsTrees, hash.String())
	stat, err := disk.At(root).Stat()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.materialise(ctx, hash, root)
	case err == nil && stat.Kind != object.Dir:
		err = fault.Corrupt.Errorf("%q is a %s, not a directory", root, stat.Kind).WithHint(repairHint)
	}
	if err != nil {
		return "", err
	}
	s.Use(hash)
	for _, name := range refs {
		if err := CheckName(name); err != nil {
			return "", err
		}
		links := linker{target: LinkText(FsTrees, hash)}
		if err := s.setRef(&links, hash, FsTreeRefs, name); err != nil {
			return "", err
		}
	}
	return root, nil
}

// materialise builds beside the final name, not in staging: a read-only root could not change its parent.
func (s *Store) materialise(ctx context.Context, hash object.Hash, root string) error {
	s.materialising.Lock()
	defer s.materialising.Unlock()
	if held, err := s.holds(root); held || err != nil {
		return err
	}
	manifest, err := s.Manifest(hash)
	if err == nil {
		err = s.commitContent()
	}
	if err != nil {
		return err
	}
	files, err := disk.At(s.AreaDir(FsFiles)).OpenDir()
	if err != nil {
		return err
	}
	defer files.Close()

	area, err := disk.At(s.AreaDir(FsTrees)).Stat()
	if err != nil {
		return err
	}
	// A new entry gets this user, and the group of either the process or its parent directory.
	uid, gid := uint32(os.Geteuid()), uint32(os.Getegid())
	storedForm := func(attrs fstree.Attrs) (disk.Form, error) {
		form, err := FormOf(attrs)
		form.Chown, form.Stamp = form.UID != uid || form.GID != gid || area.GID != gid, true
		return form, err
	}

	temp := durable.TempPath(s.AreaDir(FsTrees))
	tree := layOut(ctx, manifest, storedForm, func(hash object.FsFileHash, to disk.Place) error {
		err := to.Link(files.At(fsFileName(hash)))
		if errors.Is(err, unix.EMLINK) || errors.Is(err, unix.EXDEV) {
			return s.ExportFsFile(ctx, hash, to, storedForm)
		}
		return s.explainAbsentFile(err, hash)
	})
	tree.filesAtOnce = 1024 // a link is all directory work, so a second worker there would only wait for its lock
	err = tree.create(0, disk.At(temp))
	if err == nil {
		err = s.flusher.FlushTrees(temp)
	}
	if err == nil {
		err = durable.Rename(temp, root)
	}
	if err != nil {
		return errors.Join(ignoreExisting(err), disk.RemoveAll(temp))
	}
	return nil
}

// layout creates the entries of a manifest on disk, in parallel.
type layout struct {
	entries  fstree.Manifest
	children map[string][]int // by the path of their directory
	group    *parallel.Group
	form     func(fstree.Attrs) (disk.Form, error)
	file     func(object.FsFileHash, disk.Place) error

	filesAtOnce int // how many neighbouring files one worker takes
}

// layOut prepares entries, of which the first holds the others.
func layOut(ctx context.Context, entries fstree.Manifest, form func(fstree.Attrs) (disk.Form, error),
	file func(object.FsFileHash, disk.Place) error,
) *layout {
	l := &layout{entries, map[string][]int{}, parallel.New(ctx), form, file, 1}
	for i := 1; i < len(entries); i++ {
		parent, _ := fstree.Split(entries[i].Path)
		l.children[parent] = append(l.children[parent], i)
	}
	return l
}

func (l *layout) create(index int, at disk.Place) error {
	e := &l.entries[index]
	if e.Kind == object.File {
		return l.file(e.Hash, at)
	}
	form, err := l.form(e.Attrs)
	if err != nil {
		return err
	}
	if e.Kind == object.Symlink {
		return at.MakeSymlink(form, e.Target)
	}
	return at.MakeDir(form, func(dir *disk.Directory) error {
		jobs := l.jobs(l.children[e.Path])
		return l.group.Each(len(jobs), func(i int) error {
			for _, child := range jobs[i] {
				_, name := fstree.Split(l.entries[child].Path)
				if err := l.create(child, dir.At(name)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// jobs cuts a directory's children into runs that may proceed side by side.
func (l *layout) jobs(children []int) (jobs [][]int) {
	for len(children) > 0 {
		n := 1
		for n < min(len(children), l.filesAtOnce) && l.entries[children[n-1]].Kind != object.Dir && l.entries[children[n]].Kind != object.Dir {
			n++
		}
		jobs, children = append(jobs, children[:n]), children[n:]
	}
	return jobs
}
