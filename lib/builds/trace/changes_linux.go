package trace

import (
	"os"
	"path"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// change is what the command has tried at a path. A held call does not show its
// outcome, so what really happened is read from the path when the command has ended.
type change struct {
	Change
	node      *node
	exclusive bool // it was created by a call that fails if anything is there
	written   bool // it was opened for writing
	touched   bool // its times were set
	chowned   bool
}

// touch prepares for a change at a place. It returns a record that nobody reads if the place is ignored.
func (o *observer) touch(at place) *change {
	if at.ignored {
		return &change{}
	}
	if at.change == nil {
		if at.Stat.Kind == object.File && at.uses()&Read != 0 {
			o.hashNow(at.node)
		}
		at.change = &change{node: at.node, Change: Change{Path: at.path, Entry: &at.Entry}}
		o.changes = append(o.changes, at.change)
	}
	return at.change
}

// create handles the calls that make an entry and fail if there is one.
func (o *observer) create(at place, mode uint32) {
	if at.now.Kind != 0 {
		o.note(at, Found)
		return
	}
	c := o.touch(at)
	c.exclusive = c.exclusive || !at.ours
	c.CreateMode, c.ModeSet, c.TimeSet = mode&0o7777, false, false
}

// openForWriting handles an open that may create or change a regular file.
func (o *observer) openForWriting(at place, flags, mode uint32) {
	creates, truncates := flags&unix.O_CREAT != 0, flags&unix.O_TRUNC != 0
	if at.now.Kind != 0 && unix.Access(at.Real, unix.W_OK) != nil {
		o.noteAccess(at, unix.W_OK)
		return
	}
	if !truncates {
		o.note(at, Read)
	} else if !creates {
		o.note(at, Found)
	}
	if at.now.Kind == 0 && !creates {
		return
	}
	if at.now.Links > 1 && !at.ours && !at.ignored {
		o.refuse(OddOutput, at.path+" has several names")
	}
	c := o.touch(at)
	c.written = true
	if creates && (at.now.Kind == 0 || !at.ours && c.CreateMode == 0) {
		c.CreateMode = mode & 0o7777
		c.ModeSet = c.ModeSet && at.now.Kind != 0
	}
	if truncates && at.now.Kind != 0 {
		c.Truncated, at.ours = true, true
	}
}

func (o *observer) remove(at place, directory bool) {
	o.note(at, Found)
	if at.now.Kind == 0 || directory != (at.now.Kind == object.Dir) {
		return
	}
	o.noteListing(at)
	o.touch(at)
}

// alter prepares for a change to the mode, owner or times of what is at a place.
func (o *observer) alter(at place) *change {
	if at.now.Kind == object.Special {
		o.refuse(Device, at.path)
	}
	o.note(at, Examined|Read)
	if at.now.Kind == 0 {
		return &change{}
	}
	return o.touch(at)
}

// copyEntry prepares for what is at one place to appear at another, by a rename or a hard link.
func (o *observer) copyEntry(from, to place) {
	o.note(from, Examined|Read)
	if from.now.Kind == 0 {
		return
	}
	source := *o.touch(from)
	if from.now.Kind == object.Dir || to.now.Kind == object.Dir {
		o.note(to, Found)
		o.noteListing(to)
	}
	target := o.touch(to)
	target.CreateMode, target.TimeSet, target.chowned = source.CreateMode, source.TimeSet, source.chowned
	target.ModeSet = source.ModeSet || !from.replaced || from.ignored
	if from.now.Kind != object.Dir {
		return
	}
	o.noteListing(from)
	listing, err := List(from.Real)
	if err != nil {
		o.refuse(Unreadable, from.path)
	}
	for name := range listing {
		if o.Obstacle == nil {
			inner, moved := o.below(from, name), o.below(to, name)
			o.look(inner.node)
			o.look(moved.node)
			o.copyEntry(inner, moved)
		}
	}
}

// settle works out what became of each path that the command tried to change.
func (o *observer) settle() {
	for _, c := range o.changes {
		for n := c.node.parent; n != nil; n = n.parent {
			if n.change != nil {
				o.look(n)
			}
			c.InNewDir = c.InNewDir || n.replaced
		}
		o.look(c.node)
		c.After = c.node.now
		if c.node.parent != nil && c.node.parent.replaced && c.node.parent.now.Kind != object.Dir {
			c.After = disk.Stat{} // that was seen through a symlink which has taken the directory's place
		}
		c.InPlace = !c.node.replaced
		if o.tookEffect(c) {
			o.checkOutput(c)
			o.Changes = append(o.Changes, &c.Change)
		}
	}
}

func (o *observer) tookEffect(c *change) bool {
	at := place{c.node, c.Path}
	if c.Stat.Kind == 0 {
		// A name that was sure to be new, and is gone again, is scratch.
		scratch := c.exclusive && c.After.Kind == 0
		if !c.InNewDir && !scratch && (c.exclusive || c.After.Kind == 0) {
			o.input(at).Uses |= Found
		}
		if c.After.Kind == 0 && !c.InNewDir && unix.Access(at.parent.Real, unix.W_OK) != nil {
			o.noteAccess(place{at.parent, path.Dir(c.Path)}, unix.W_OK)
		}
		return c.After.Kind != 0
	}
	if !c.InPlace || c.Truncated || c.After.Mode != c.Stat.Mode || c.After.Mtime != c.Stat.Mtime || c.After.Size != c.Stat.Size {
		return true
	}
	if c.written {
		digest, err := o.cmd.Digest(c.Real, c.After)
		if err != nil || digest != c.Digest {
			return true
		}
	}
	if c.ModeSet || c.touched || c.chowned || c.After.Links != c.Stat.Links {
		return true
	}
	o.noteAccess(at, unix.W_OK) // the calls may have been refused
	return false
}

// checkOutput refuses what a copy of the file would not reproduce.
func (o *observer) checkOutput(c *change) {
	switch after := c.After; {
	case after.Kind == 0:
	case after.Kind == object.Special:
		o.refuse(OddOutput, c.Path+" is a device, FIFO or socket")
	case after.Kind != object.Dir && after.Links > 1:
		o.refuse(OddOutput, c.Path+" has several names")
	case int(after.UID) != os.Geteuid(), c.chowned && int(after.GID) != os.Getegid():
		o.refuse(OddOutput, c.Path+" has another owner")
	}
}

// checkInputs looks once more at all that the command used and did not change.
func (o *observer) checkInputs() {
	for _, n := range o.used {
		if n.ours || n.change != nil && n.Stat.Kind != object.Dir {
			continue
		}
		o.look(n)
		if n.ours || n.Digest.IsZero() {
			continue
		}
		if n.Stat.Kind == object.Dir {
			if o.originalListing(n).Digest() != n.Digest {
				o.refuse(InputChanged, n.inputs[0].Path)
			}
		} else if digest, err := o.cmd.Digest(n.Real, n.Stat); err != nil || digest != n.Digest {
			o.refuse(InputChanged, n.inputs[0].Path)
		}
	}
}
