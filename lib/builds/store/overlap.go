package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// physical returns the absolute path of what the kernel means by path, which
// need not exist. A symlink in last place is kept. filepath.Abs would not do: it
// cancels ".." against a symlink, also one in $PWD.
func physical(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" {
		return "/", nil
	}
	parent, err := filepath.EvalSymlinks(dir)
	if err != nil {
		parent, err = physical(dir)
	}
	return filepath.Join(parent, name), err
}

// encloses reports whether outer is inner or one of its ancestors. It compares
// inodes, so symlinks, bind mounts and letter case hide nothing. Inner need not exist.
func encloses(outer, inner string) bool {
	want, err := os.Stat(outer)
	if err != nil {
		return false
	}
	path, err := physical(inner)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for ; err == nil; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, want) {
			return true
		}
		if path == "/" {
			break
		}
	}
	return false
}

// site is a path about to be replaced. It costs about one stat to ask whether
// another path overlaps it, since a link step has thousands of inputs.
type site struct {
	path  string // physical
	old   disk.Stat
	above []os.FileInfo
	holds map[string]bool // whether path encloses a directory
}

func newSite(path string, old disk.Stat) *site {
	s := &site{path: path, old: old, holds: map[string]bool{}}
	for dir := path; dir != "/"; {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err == nil {
			s.above = append(s.above, info)
		}
	}
	return s
}

// overlaps reports whether other, or what it links to, is the site, holds it or lies in it.
// A symlink at the site is replaced, not followed, so only its own place counts.
func (s *site) overlaps(other string) bool {
	stat, err := disk.At(other).Stat()
	switch {
	case err != nil:
		return false
	case s.old.Kind != 0 && stat.Dev == s.old.Dev && stat.Ino == s.old.Ino:
		return true
	case stat.Kind == object.Symlink:
		if target, err := filepath.EvalSymlinks(other); err == nil && s.overlaps(target) {
			return true
		}
	case stat.Kind == object.Dir:
		info, err := os.Stat(other)
		if err == nil && slices.ContainsFunc(s.above, func(dir os.FileInfo) bool { return os.SameFile(dir, info) }) {
			return true
		}
	}
	if s.old.Kind != object.Dir {
		return false
	}
	dir, _ := filepath.Split(strings.TrimRight(other, "/"))
	if _, known := s.holds[dir]; !known {
		s.holds[dir] = encloses(s.path, dir+".")
	}
	return s.holds[dir]
}
