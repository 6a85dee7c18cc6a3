package oci

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// changes is one layer. All of it is read before any is applied, because its
// whiteouts concern only the lower layers, wherever they stand among its members.
type changes struct {
	whiteouts [][]string
	members   []member
}

type member struct {
	name string // as in the archive
	path []string
	node *node

	// A hard link's node has only its header's attributes until it is applied.
	isLink   bool
	linkName string
	lower    *node // what linkName is in the lower layers, since this one may remove that name
}

func (c *changes) apply(root *node) error {
	c.whiteOut(root)
	for _, m := range c.members {
		err := m.resolveLink(root)
		if err == nil {
			err = root.put(m.path, m.node)
		}
		if err != nil {
			return fmt.Errorf("member %.300q: %w", m.name, err)
		}
	}
	return nil
}

// whiteOut follows no symlink that the layer removes or replaces: a whiteout
// below it is meant for the new directory of that name, not for the link's target.
func (c *changes) whiteOut(root *node) {
	replaced := map[string]bool{}
	for _, m := range c.members {
		replaced[strings.Join(m.path, "/")] = true
	}
	stays := func(link []string) bool { return !replaced[strings.Join(link, "/")] }
	slices.SortStableFunc(c.whiteouts, func(a, b []string) int { return cmp.Compare(len(a), len(b)) })
	for _, path := range c.whiteouts {
		last := len(path) - 1
		dir, ok, _ := root.resolve(path[:last], stays)
		switch parent := root.at(dir); {
		case !ok || parent == nil:
		case path[last] == opaqueMarker:
			clear(parent.children)
		default:
			delete(parent.children, strings.TrimPrefix(path[last], whiteoutPrefix))
		}
	}
}

func (m *member) resolveLink(root *node) error {
	if !m.isLink {
		return nil
	}
	path, err := splitPath(m.linkName)
	target := cmp.Or(root.find(path), m.lower)
	if err != nil || target == nil || target.kind == object.Dir {
		return fault.Invalid.Errorf("it is a hard link to %.300q, which is no file or symlink of the image", m.linkName)
	}
	attrs := m.node.attrs
	if attrs.Mode == 0 || target.kind == object.Symlink {
		attrs.Mode = target.attrs.Mode
	}
	if attrs != target.attrs {
		return fault.Invalid.Errorf("it is a hard link to %q, which has another owner or mode", m.linkName)
	}
	m.node = target
	return nil
}
