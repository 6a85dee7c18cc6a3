package oci

import (
	"slices"
	"strings"
	"unicode/utf8"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// maxSymlinks is how many symlinks one path may pass through, as on Linux.
const maxSymlinks = 40

// node is a place in the image's tree. The tree stays in memory, because on
// disk a path through a symlink could lead out of it.
type node struct {
	kind     object.Kind
	attrs    fstree.Attrs
	hash     object.FsFileHash
	target   string
	children map[string]*node
}

func newDir(attrs fstree.Attrs) *node {
	return &node{kind: object.Dir, attrs: attrs, children: map[string]*node{}}
}

// impliedDir is the root, or a parent that no member describes.
func impliedDir() *node { return newDir(fstree.Attrs{Mode: 0o755}) }

// splitPath returns the components of a member's path; the root has none.
func splitPath(path string) ([]string, error) {
	if len(path) > archive.MaxPathBytes || !utf8.ValidString(path) {
		return nil, fault.Invalid.Errorf("the path is not UTF-8 of at most %d bytes", archive.MaxPathBytes)
	}
	path = strings.TrimPrefix(strings.Trim(path, "/"), "./")
	if path == "" || path == "." {
		return nil, nil
	}
	parts := strings.Split(path, "/")
	if slices.ContainsFunc(parts, isNoName) {
		return nil, fault.Invalid.Errorf(`the path has an empty, "." or ".." component`)
	}
	return parts, nil
}

func isNoName(name string) bool { return name == "" || name == "." || name == ".." }

// resolve returns the path without symlinks that dir leads to, as if n were the
// root of the file system. It need not exist. Each symlink on the way is first
// shown to follow, if that is not nil; ok is false if follow refuses one.
func (n *node) resolve(dir []string, follow func(link []string) bool) (resolved []string, ok bool, _ error) {
	nodes := []*node{n} // those along resolved; nil where nothing exists
	for links := 0; len(dir) > 0; {
		name, parent := dir[0], nodes[len(resolved)]
		dir = dir[1:]
		if isNoName(name) {
			if name == ".." && len(resolved) > 0 {
				resolved, nodes = resolved[:len(resolved)-1], nodes[:len(nodes)-1]
			}
			continue
		}
		child := parent.child(name)
		if child == nil || child.kind != object.Symlink {
			resolved, nodes = append(resolved, name), append(nodes, child)
			continue
		}
		if follow != nil && !follow(append(resolved, name)) {
			return nil, false, nil
		}
		links++
		if links > maxSymlinks {
			return nil, false, fault.Invalid.Errorf("the path leads through more than %d symlinks", maxSymlinks)
		}
		if strings.HasPrefix(child.target, "/") {
			resolved, nodes = nil, nodes[:1]
		}
		dir = append(strings.Split(child.target, "/"), dir...)
	}
	return resolved, true, nil
}

func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.children[name]
}

// at returns the node at a resolved path, or nil.
func (n *node) at(path []string) *node {
	for _, name := range path {
		n = n.child(name)
	}
	return n
}

// find returns the node at path, or nil. A symlink in last place is not followed.
func (n *node) find(path []string) *node {
	if path == nil {
		return n
	}
	last := len(path) - 1
	dir, ok, _ := n.resolve(path[:last], nil)
	if !ok {
		return nil
	}
	return n.at(dir).child(path[last])
}

// put replaces what is at path, except that a directory keeps an earlier one's contents.
func (n *node) put(path []string, added *node) error {
	last := len(path) - 1
	dir, _, err := n.resolve(path[:last], nil)
	if err != nil {
		return err
	}
	if len(strings.Join(dir, "/")) > archive.MaxPathBytes {
		return fault.Invalid.Errorf("the path leads through symlinks to one of more than %d bytes", archive.MaxPathBytes)
	}
	for i, name := range dir {
		if n.children[name] == nil {
			n.children[name] = impliedDir()
		}
		n = n.children[name]
		if n.kind != object.Dir {
			return fault.Invalid.Errorf("%q is a %v, not a directory", strings.Join(dir[:i+1], "/"), n.kind)
		}
	}
	if old := n.children[path[last]]; old != nil && old.kind == object.Dir && added.kind == object.Dir {
		added.children = old.children
	}
	n.children[path[last]] = added
	return nil
}

// appendEntries adds n, which lies at path, and all below it, in no order.
func (n *node) appendEntries(m fstree.Manifest, path string) fstree.Manifest {
	switch n.kind {
	case object.File:
		return append(m, fstree.File(path, n.hash))
	case object.Symlink:
		return append(m, fstree.Symlink(path, n.attrs.UID, n.attrs.GID, n.target))
	}
	m = append(m, fstree.Dir(path, n.attrs))
	for name, child := range n.children {
		m = child.appendEntries(m, strings.TrimPrefix(path+"/"+name, "/"))
	}
	return m
}
