package object

import (
	"strings"

	"bobr/lib/fault"
)

// Tree hashes a directory that is described entry by entry, in any order.
// Missing parents are implied and a directory may repeat; any other repeated
// path, or one below a file or symlink, is an error. The zero Tree is empty.
type Tree struct {
	root  treeNode
	nodes int
}

type treeNode struct {
	kind     Kind
	hash     Hash // zero for a directory that is described by its children
	children map[string]*treeNode
}

// SplitPath returns the components of a relative path, without empty ones and ".".
func SplitPath(path string) ([]string, error) {
	if strings.HasPrefix(path, "/") {
		return nil, fault.Invalid.Errorf("path %.200q is absolute", path)
	}
	var names []string
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case name == "..":
			return nil, fault.Invalid.Errorf("path %.200q has a \"..\" component", path)
		case len(names) > MaxDepth:
			return nil, fault.Invalid.Errorf("path %.200q… is more than %d directories deep", path, MaxDepth)
		case name != "" && name != ".":
			names = append(names, name)
		}
	}
	return names, nil
}

// AddDir adds a directory. A path without components is the root.
func (t *Tree) AddDir(path string) error { return t.add(path, Dir, Hash{}) }

// AddFile adds a regular file by its object hash; see Content.Hash.
func (t *Tree) AddFile(path string, hash Hash) error { return t.add(path, File, hash) }

// AddSymlink adds a symlink.
func (t *Tree) AddSymlink(path, target string) error {
	return t.add(path, Symlink, SymlinkHash(target))
}

// AddWhole adds a node of any kind by its hash. Nothing may be added below it.
func (t *Tree) AddWhole(path string, kind Kind, hash Hash) error { return t.add(path, kind, hash) }

func (t *Tree) add(path string, kind Kind, hash Hash) error {
	names, err := SplitPath(path)
	if err != nil {
		return err
	}
	if len(names) == 0 && kind != Dir {
		return fault.Invalid.Errorf("path %.200q names the root, which cannot be a %s", path, kind)
	}
	node := &t.root
	for i, name := range names {
		last := i == len(names)-1
		child, exists := node.children[name]
		if !exists {
			t.nodes++
		}
		switch {
		case !exists && last:
			child = node.addChild(name, &treeNode{kind: kind, hash: hash})
		case !exists:
			child = node.addChild(name, &treeNode{kind: Dir})
		case last && (kind != Dir || child.kind != Dir):
			return fault.Invalid.Errorf("path %.200q is already a %s", path, child.kind)
		case child.kind != Dir:
			return fault.Invalid.Errorf("path %.200q lies below the %s %.200q", path, child.kind, name)
		}
		node = child
	}
	return nil
}

func (n *treeNode) addChild(name string, child *treeNode) *treeNode {
	if n.children == nil {
		n.children = map[string]*treeNode{}
	}
	n.children[strings.Clone(name)] = child // the clone lets go of the whole path
	return child
}

// fileAt returns the hash of the regular file added at path.
func (t *Tree) fileAt(path string) (Hash, bool) {
	names, _ := SplitPath(path)
	node := &t.root
	for _, name := range names {
		node = node.children[name]
		if node == nil {
			return Hash{}, false
		}
	}
	return node.hash, node.kind == File
}

// Len is the number of nodes below the root, implied parents included.
func (t *Tree) Len() int { return t.nodes }

// Hash is the object hash of the directory described so far.
func (t *Tree) Hash() Hash { return t.root.dirHash() }

func (n *treeNode) dirHash() Hash {
	children := make([]Node, 0, len(n.children))
	for name, child := range n.children {
		hash := child.hash
		if child.kind == Dir && hash.IsZero() {
			hash = child.dirHash()
		}
		children = append(children, Node{name, child.kind, hash})
	}
	return DirHash(children)
}
