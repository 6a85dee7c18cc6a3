package store

import (
	"os"
	"path/filepath"
	"strings"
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
