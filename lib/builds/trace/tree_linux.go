package trace

import (
	"errors"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// node is a path without symlinks that the command has come to. Its Entry is what was first seen there.
type node struct {
	Entry
	parent   *node
	children map[string]*node

	seen      bool
	now       disk.Stat // at the latest look
	nowTarget string
	inputs    []*Input
	change    *change
	openedAs  string // for a directory: the Path by which it was last opened or entered

	ignored  bool
	ours     bool // what is there now is the command's own doing, and so no input
	replaced bool // it is not even the same inode
}

// place is a node and the way there, as Input.Path spells it.
type place struct {
	*node
	path string
}

func (o *observer) child(dir *node, name string) *node {
	n := dir.children[name]
	if n != nil {
		return n
	}
	n = &node{parent: dir, ignored: dir.ignored}
	n.Real = join(dir.Real, name)
	if dir.children == nil {
		dir.children = map[string]*node{}
	}
	dir.children[n.Real[len(n.Real)-len(name):]] = n
	o.nodes++
	if o.nodes > MaxPaths {
		o.refuse(TooLarge, "it used more than a million paths")
	}
	return n
}

func join(dir, name string) string {
	switch dir {
	case ".":
		return name
	case "/":
		return "/" + name
	}
	return dir + "/" + name
}

// below is the place of a name in a directory.
func (o *observer) below(dir place, name string) place {
	n := o.child(dir.node, name)
	if dir.path == dir.Real {
		return place{n, n.Real}
	}
	return place{n, join(dir.path, name)}
}

// above is the place of "..". That undoes the last component only while that is no symlink.
func (o *observer) above(dir place) place {
	switch {
	case dir.parent == nil:
		return dir
	case dir.path == "." || path.Base(dir.path) == "..":
		return place{dir.parent, join(dir.path, "..")}
	}
	o.note(dir, Found)
	return place{dir.parent, path.Dir(dir.path)}
}

// known returns the node of an absolute path that the kernel gave, which has no symlinks.
func (o *observer) known(real string) *node {
	n := o.root
	for name := range strings.SplitSeq(real, "/") {
		if name != "" {
			n = o.child(n, name)
			o.glance(n)
		}
	}
	return n
}

// glance is look, but takes it that directories and symlinks stay as they are unless
// the command changes them. That is checked when it has ended.
func (o *observer) glance(n *node) {
	if n.change != nil || n.ignored || (n.now.Kind != object.Dir && n.now.Kind != object.Symlink) {
		o.look(n)
	}
}

// look brings a node up to date.
func (o *observer) look(n *node) {
	stat, err := disk.Lstat(n.Real)
	denied := errors.Is(err, unix.EACCES)
	if err != nil {
		stat = disk.Stat{}
	}
	if err != nil && !denied && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		o.refuse(Unreadable, n.Real)
	}
	n.now, n.nowTarget = stat, ""
	if stat.Kind == object.Symlink {
		n.nowTarget, _ = disk.At(n.Real).Readlink() // if it has just gone, the last check finds that
	}
	switch {
	case n.parent != nil && n.parent.replaced:
		n.ours, n.replaced = true, true
	case n.change != nil:
		if stat.Kind != n.Stat.Kind || stat.Ino != n.Stat.Ino {
			n.ours, n.replaced = true, true
		}
	case len(n.inputs) == 0:
		n.Stat, n.Target, n.Denied = stat, n.nowTarget, denied
	case n.differs():
		o.refuse(InputChanged, n.inputs[0].Path)
	}
	n.seen = true
}

func (n *node) uses() (all Use) {
	for _, input := range n.inputs {
		all |= input.Uses
	}
	return all
}

// differs reports whether the latest look contradicts what the command was shown.
func (n *node) differs() bool {
	switch uses := n.uses(); {
	case n.now.Kind != n.Stat.Kind || n.nowTarget != n.Target:
		return true
	case n.Stat.Kind != object.File:
		return false
	case uses&Read != 0:
		return !SameVersion(n.now, n.Stat)
	default:
		return uses&Examined != 0 && (n.now.Size != n.Stat.Size || n.now.Mode != n.Stat.Mode)
	}
}

// note records a use of what is at a place, unless the command itself put it there.
func (o *observer) note(at place, use Use) *Input {
	if at.ours || at.ignored {
		return nil
	}
	firstRead := use&Read != 0 && at.Stat.Kind == object.File && at.uses()&Read == 0
	if firstRead && at.change == nil && len(at.inputs) > 0 {
		at.Stat = at.now // its times did not matter until now
	}
	input := o.input(at)
	input.Uses |= use
	if firstRead && (at.change != nil || isRacy(at.Stat)) {
		o.hashNow(at.node)
	}
	return input
}

func (o *observer) input(at place) *Input {
	for _, input := range at.inputs {
		if input.Path == at.path {
			return input
		}
	}
	input := &Input{Path: at.path, Entry: &at.Entry}
	if len(at.inputs) == 0 {
		o.used = append(o.used, at.node)
	}
	at.inputs = append(at.inputs, input)
	o.Inputs = append(o.Inputs, input)
	return input
}

// noteAccess records that the user's permissions mattered.
func (o *observer) noteAccess(at place, permissions uint32) {
	input := o.note(at, Examined)
	if input != nil && at.Stat.Kind != 0 && permissions&^input.Access != 0 {
		input.Access |= permissions
		at.Granted = Granted(at.Real)
	}
}

// isRacy reports whether a file could change again without a new time, within one tick of its file system's clock.
func isRacy(stat disk.Stat) bool {
	tick := 20 * time.Millisecond
	if stat.Ctime%int64(10*time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, stat.Ctime)) < tick
}

// hashNow takes a file's digest while the call is held.
func (o *observer) hashNow(n *node) {
	if !n.Digest.IsZero() {
		return
	}
	var err error
	n.Digest, err = o.cmd.Digest(n.Real, n.now)
	if err != nil {
		o.refuse(InputChanged, n.Real)
	}
}

// noteListing records the names that a directory had before the command changed any.
func (o *observer) noteListing(dir place) {
	if dir.now.Kind == object.Dir && o.note(dir, Listed) != nil && dir.Digest.IsZero() {
		dir.Digest = o.originalListing(dir.node).Digest()
	}
}

func (o *observer) originalListing(dir *node) Listing {
	listing, err := List(dir.Real)
	if err != nil {
		o.refuse(Unreadable, dir.Real)
	}
	for name, child := range dir.children {
		switch {
		case child.ignored, child.change != nil && child.Stat.Kind == 0:
			delete(listing, name)
		case child.change != nil:
			listing[name] = child.Stat.Kind
		}
	}
	return listing
}
