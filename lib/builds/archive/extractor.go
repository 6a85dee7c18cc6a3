// Package archive unpacks archives that are not trusted yet. Whatever their
// members say, nothing is written outside the directory given.
package archive

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/space"
	"bobr/lib/fault"
)

// Extractor builds a tree member by member. It works relative to directory
// descriptors and follows no symlink, so a path may exceed PATH_MAX.
//
// Parents are implied, empty and "." components are dropped, and a file or
// symlink replaces an earlier one. Only executability is kept of a mode.
// A member that cannot be placed is a fault.Invalid, and one that would fill the disk a fault.Local.
type Extractor struct {
	root    *disk.Directory
	current directory // the parent of the last member
	seed    maphash.Seed
	made    map[nodeID]object.Kind
	buffer  []byte
	space   *space.Guard
}

// nodeID is a hash of a path. Remembering the exact names shows when the file
// system takes two of them for one, as where it ignores letter case.
type nodeID uint64

type directory struct {
	*disk.Directory
	id   nodeID
	path []string
}

// NewExtractor extracts into dir, an empty directory that nothing else writes to.
func NewExtractor(dir string) (*Extractor, error) {
	root, err := disk.At(dir).OpenDir()
	if err != nil {
		return nil, err
	}
	return &Extractor{
		root: root, current: directory{Directory: root}, space: &space.Guard{Dir: dir},
		seed: maphash.MakeSeed(), made: map[nodeID]object.Kind{}, buffer: make([]byte, 128<<10),
	}, nil
}

// Close releases the descriptors. Nothing is flushed.
func (x *Extractor) Close() {
	x.moveTo(directory{Directory: x.root})
	x.root.Close()
}

// Dir adds a directory, unless it is there already.
func (x *Extractor) Dir(path string) error {
	parts, err := split(path)
	if err == nil {
		err = x.enter(parts)
	}
	return memberError(path, err)
}

// File adds a regular file. An error from content is returned as it is, wrapped.
func (x *Extractor) File(path string, executable bool, content io.Reader) error {
	return x.place(path, object.File, func(p disk.Place) error {
		return p.MakeFile(disk.Form{Mode: object.StoredMode(object.File, executable)}, func(w *disk.Writer) error {
			_, err := io.CopyBuffer(x.space.Writer(w), content, x.buffer)
			return err
		})
	})
}

// Symlink adds a symbolic link, whose target may be anything: it is never followed.
func (x *Extractor) Symlink(path, target string) error {
	if target == "" || len(target) > MaxPathBytes || strings.Contains(target, "\x00") {
		return memberError(path, fault.Invalid.Errorf("its link target is not 1 to %d bytes without NUL", MaxPathBytes))
	}
	return x.place(path, object.Symlink, func(p disk.Place) error { return p.MakeSymlink(disk.Form{}, target) })
}

// Copy adds a second copy of an earlier file or symlink, which is what a hard link becomes.
func (x *Extractor) Copy(path, earlier string) error {
	parts, err := split(earlier)
	var id nodeID
	for _, name := range parts {
		id = x.child(id, name)
	}
	kind := x.made[id]
	if err != nil || kind != object.File && kind != object.Symlink {
		return memberError(path, fault.Invalid.Errorf("it is a hard link to %.300q, which is not an earlier file", earlier))
	}
	if err := x.enter(parts[:len(parts)-1]); err != nil {
		return memberError(path, err)
	}
	original := x.current.At(parts[len(parts)-1])
	if kind == object.Symlink {
		target, err := original.Readlink()
		if err != nil {
			return err
		}
		return x.Symlink(path, target)
	}
	content, err := original.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return x.File(path, object.Executable(content.Stat.Mode), content)
}

// place makes room for a file or symlink and has create make it.
func (x *Extractor) place(path string, kind object.Kind, create func(disk.Place) error) (err error) {
	defer func() { err = memberError(path, err) }()
	parts, err := split(path)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return fault.Invalid.Errorf("it has no name")
	}
	if err := x.enter(parts[:len(parts)-1]); err != nil {
		return err
	}
	name := parts[len(parts)-1]
	id := x.child(x.current.id, name)
	if earlier, ok := x.made[id]; earlier == object.Dir {
		return fault.Invalid.Errorf("a directory of that name came earlier")
	} else if ok {
		if err := x.current.At(name).Unlink(); err != nil {
			return err
		}
	}
	x.made[id] = kind
	if err := x.space.Fits(space.Node); err != nil {
		return err
	}
	return create(x.current.At(name))
}

// enter makes path the current directory, creating what is missing.
func (x *Extractor) enter(path []string) error {
	if len(path) > object.MaxDepth {
		return fault.Invalid.Errorf("it lies more than %d directories deep", object.MaxDepth)
	}
	if depth := len(x.current.path); depth > len(path) || !slices.Equal(x.current.path, path[:depth]) {
		x.moveTo(directory{Directory: x.root})
	}
	for depth := len(x.current.path); depth < len(path); depth++ {
		place, id := x.current.At(path[depth]), x.child(x.current.id, path[depth])
		if kind, ok := x.made[id]; !ok {
			if err := x.makeDir(place); err != nil {
				return err
			}
			x.made[id] = object.Dir
		} else if kind != object.Dir {
			return fault.Invalid.Errorf("%.300q is a %v, not a directory", strings.Join(path[:depth+1], "/"), kind)
		}
		dir, err := place.OpenDir()
		if err != nil {
			return err
		}
		x.moveTo(directory{dir, id, path[:depth+1]})
	}
	return nil
}

func (x *Extractor) makeDir(place disk.Place) error {
	return x.space.With(space.Node, func() error {
		return place.MakeDir(disk.Form{Mode: object.StoredMode(object.Dir, false)}, func(*disk.Directory) error { return nil })
	})
}

func (x *Extractor) moveTo(dir directory) {
	if x.current.Directory != x.root {
		x.current.Close()
	}
	x.current = dir
}

func (x *Extractor) child(parent nodeID, name string) nodeID {
	type edge struct {
		parent nodeID
		name   string
	}
	return nodeID(maphash.Comparable(x.seed, edge{parent, name}))
}

func split(path string) ([]string, error) {
	parts := slices.DeleteFunc(strings.Split(path, "/"), func(part string) bool { return part == "" || part == "." })
	if slices.Contains(parts, "..") {
		return nil, fault.Invalid.Errorf(`its ".." leads outside the tree`)
	}
	if strings.Contains(path, "\x00") {
		return nil, fault.Invalid.Errorf("its name holds a NUL")
	}
	return parts, nil
}

func memberError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		err = fault.Unsupported.Errorf("this file system takes it for an earlier name, which differs only in case or accents").
			WithHint("keep the store on a case-sensitive volume")
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EILSEQ):
		err = fault.Invalid.Errorf("%w", err)
	}
	return fmt.Errorf("member %.300q: %w", path, err)
}
