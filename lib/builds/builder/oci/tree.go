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

// node is a place in the image's tree. The tree stays in memory, because on
// disk a whiteout below a symlink would lead out of it.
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
	path = strings.TrimPrefix(strings.TrimRight(strings.ReplaceAll(path, `\`, "/"), "/"), "./")
	if path == "" || path == "." {
		return nil, nil
	}
	parts := strings.Split(path, "/")
	if slices.ContainsFunc(parts, isNoName) {
		return nil, fault.Invalid.Errorf(`the path is absolute, or has an empty, "." or ".." component`)
	}
	return parts, nil
}

func isNoName(name string) bool { return name == "" || name == "." || name == ".." }

// find returns the node at path, or nil.
func (n *node) find(path []string) *node {
	for _, name := range path {
		n = n.children[name]
		if n == nil {
			break
		}
	}
	return n
}

// put replaces what is at path, except that a directory keeps an earlier one's contents.
func (n *node) put(path []string, added *node) error {
	last := len(path) - 1
	for i, name := range path[:last] {
		if n.children[name] == nil {
			n.children[name] = impliedDir()
		}
		n = n.children[name]
		if n.kind != object.Dir {
			return fault.Invalid.Errorf("%q is a %v, not a directory", strings.Join(path[:i+1], "/"), n.kind)
		}
	}
	if old := n.children[path[last]]; old != nil && old.kind == object.Dir && added.kind == object.Dir {
		added.children = old.children
	}
	n.children[path[last]] = added
	return nil
}

// whiteOut applies the marker ".wh." + name that lies in dir.
func (n *node) whiteOut(dir []string, name string) error {
	if isNoName(name) {
		return fault.Invalid.Errorf("the whiteout names nothing")
	}
	switch parent := n.find(dir); {
	case parent == nil:
	case name == ".wh..opq":
		clear(parent.children)
	default:
		delete(parent.children, name)
	}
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
