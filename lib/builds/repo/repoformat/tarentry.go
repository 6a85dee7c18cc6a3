package repoformat

import (
	"strings"

	"bobr/lib/builds/object"
)

// Limits of the tar profile, all inclusive.
const (
	maxEntries   = 4 << 20
	maxPath      = 65536
	maxComponent = 255
	maxDepth     = 1024
	maxTarget    = 4095
	maxAllNames  = 256 << 20
)

// TarEntry is a file, directory or symlink below the root of a directory object.
type TarEntry struct {
	Path       string // relative, with no empty, "." or ".." component
	Kind       object.Kind
	Executable bool
	Size       int64
	Target     string
}

// AddTo adds the entry to a tree; hash matters only for a file.
func (e TarEntry) AddTo(tree *object.Tree, hash object.Hash) (err error) {
	switch e.Kind {
	case object.Dir:
		err = tree.AddDir(e.Path)
	case object.Symlink:
		err = tree.AddSymlink(e.Path, e.Target)
	default:
		err = tree.AddFile(e.Path, hash)
	}
	if err != nil {
		return invalid("%v", err)
	}
	if tree.Len() > maxEntries { // one entry can imply a thousand, and each takes memory
		return invalid("the directory has more than %d entries with its implied parents", maxEntries)
	}
	return nil
}

// tarLimits holds readers and writers to the same limits.
type tarLimits struct{ entries, names int }

func (l *tarLimits) admit(e TarEntry) error {
	l.entries++
	l.names += len(e.Path) + len(e.Target)
	switch {
	case l.entries > maxEntries:
		return invalid("the directory has more than %d entries", maxEntries)
	case l.names > maxAllNames:
		return invalid("the directory's paths and link targets exceed %d MiB", maxAllNames>>20)
	case len(e.Path) > maxPath:
		return invalid("path %.80q is longer than %d bytes", e.Path, maxPath)
	case strings.Count(e.Path, "/") >= maxDepth:
		return invalid("path %.80q is deeper than %d levels", e.Path, maxDepth)
	case len(e.Target) > maxTarget:
		return invalid("the target of %.80q is longer than %d bytes", e.Path, maxTarget)
	case (e.Kind == object.Symlink) != (e.Target != ""):
		return invalid("%s %.80q has link target %.80q", e.Kind, e.Path, e.Target)
	case e.Kind != object.File && e.Size != 0:
		return invalid("%s %.80q has content", e.Kind, e.Path)
	}
	for component := range strings.SplitSeq(e.Path, "/") {
		if len(component) > maxComponent {
			return invalid("a name in %.80q is longer than %d bytes", e.Path, maxComponent)
		}
	}
	return nil
}

func normalizePath(path string) (string, error) {
	names, err := object.SplitPath(path)
	switch {
	case err != nil:
		return "", invalid("%v", err)
	case len(names) == 0:
		return "", invalid("path %.80q names nothing", path)
	}
	return strings.Join(names, "/"), nil
}
