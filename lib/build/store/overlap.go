package store

import (
	"os"
	"path/filepath"
)

// encloses reports whether the directory outer is inner or one of its ancestors.
// It compares inodes, so symlinks, bind mounts and letter case hide nothing.
// Inner need not exist.
func encloses(outer, inner string) bool {
	want, err := os.Stat(outer)
	if err != nil {
		return false
	}
	path, err := filepath.Abs(inner)
	for resolved := false; err == nil; path = filepath.Dir(path) {
		if !resolved {
			if actual, err := filepath.EvalSymlinks(path); err == nil {
				path, resolved = actual, true
			}
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, want) {
			return true
		}
		if path == "/" {
			break
		}
	}
	return false
}
