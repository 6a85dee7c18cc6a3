package trace

import (
	"encoding/binary"
	"path/filepath"
	"strings"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// noDirfd stands for the argument that a call without a directory descriptor lacks.
const noDirfd = -1

// placeOf resolves the path in an argument. An empty path leads nowhere.
func (o *observer) placeOf(c *call, dirArg, pathArg int, how lookup) (place, bool) {
	return o.placeWithFlags(c, dirArg, pathArg, how, 0)
}

// placeWithFlags is placeOf for a call that takes the AT_ flags.
func (o *observer) placeWithFlags(c *call, dirArg, pathArg int, how lookup, flags uint64) (place, bool) {
	path, ok := o.text(c, pathArg)
	if !ok || path == "" && flags&unix.AT_EMPTY_PATH == 0 {
		return place{}, false
	}
	dirfd := unix.AT_FDCWD
	if dirArg != noDirfd {
		dirfd = c.fd(dirArg)
	}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how &^= follow
	}
	return o.resolve(c, dirfd, path, how)
}

// seeLookup handles the calls that may learn something from a path.
func (o *observer) seeLookup(c *call) bool {
	notePath := func(dirArg, pathArg int, how lookup, use Use) {
		if at, ok := o.placeOf(c, dirArg, pathArg, how); ok {
			o.note(at, use)
		}
	}
	switch c.number {
	case unix.SYS_READLINKAT:
		notePath(0, 1, typeOnly, Resolved)
	case unix.SYS_OPENAT:
		o.open(c, uint32(c.args[2]), uint32(c.args[3]))
	case unix.SYS_OPENAT2:
		o.open2(c)
	case unix.SYS_NEWFSTATAT:
		o.examine(c, c.args[3], 0)
	case unix.SYS_STATX:
		o.examine(c, c.args[2], 0)
	case unix.SYS_FACCESSAT:
		o.examine(c, 0, uint32(c.args[2]))
	case unix.SYS_FACCESSAT2:
		o.examine(c, c.args[3], uint32(c.args[2]))
	case unix.SYS_STATFS:
		if path, _ := o.text(c, 0); !strings.HasSuffix(path, "/selinux") { // coreutils ask at every start
			notePath(noDirfd, 0, follow, Found)
		}
	case unix.SYS_GETXATTR, unix.SYS_LISTXATTR:
		notePath(noDirfd, 0, follow, Found)
	case unix.SYS_LGETXATTR, unix.SYS_LLISTXATTR:
		notePath(noDirfd, 0, 0, Found)
	case unix.SYS_GETDENTS64:
		o.list(c)
	case unix.SYS_CHDIR:
		if at, ok := o.placeOf(c, noDirfd, 0, follow); ok {
			o.note(at, Found)
			at.openedAs = at.path
		}
		o.changedDirectory = true
	case unix.SYS_FCHDIR:
		o.changedDirectory = true
	case unix.SYS_EXECVE:
		if path, ok := o.text(c, 0); ok && !o.probe(path) {
			o.execute(c, unix.AT_FDCWD, path)
		}
	case unix.SYS_EXECVEAT:
		if path, ok := o.text(c, 1); ok {
			o.execute(c, c.fd(0), path)
		}
	default:
		return false
	}
	return true
}

// examine handles stat and access.
func (o *observer) examine(c *call, flags uint64, permissions uint32) {
	path, ok := o.text(c, 1)
	if path == "" && c.fd(0) != unix.AT_FDCWD {
		o.useDescriptor(c, c.fd(0), Examined)
		return
	}
	if !ok || o.probe(path) {
		return
	}
	how := follow
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how = 0
	}
	if at, ok := o.resolve(c, c.fd(0), path, how); ok && !strings.HasPrefix(at.Real, "/dev/pts/") {
		o.noteAccess(at, permissions&(unix.R_OK|unix.W_OK))
	}
}

func (o *observer) list(c *call) {
	dir, ok := o.start(c, c.fd(0))
	switch {
	case !ok:
	case o.isKernel(dir.node):
		o.refuse(KernelState, dir.Real)
	case !strings.HasPrefix(dir.Real, "/proc/") && !strings.HasPrefix(dir.Real, "/sys/"): // those were judged when they were opened
		o.noteListing(dir)
	}
}

func (o *observer) open2(c *call) {
	var how [24]byte // struct open_how
	err := c.read(c.args[2], how[:])
	o.checkRead(err)
	if binary.NativeEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
		o.refuse(UnknownCall, "openat2 with another root")
	}
	if err == nil {
		o.open(c, binary.NativeEndian.Uint32(how[0:]), binary.NativeEndian.Uint32(how[8:]))
	}
}

func (o *observer) open(c *call, flags, mode uint32) {
	path, ok := o.text(c, 1)
	if !ok || path == "" || o.isLoaderCache(c, path) {
		return
	}
	const onlyNew = unix.O_CREAT | unix.O_EXCL
	how := opening
	if flags&unix.O_NOFOLLOW == 0 && flags&onlyNew != onlyNew {
		how |= follow
	}
	if flags&unix.O_CREAT != 0 {
		how |= creating
	}
	at, ok := o.resolve(c, c.fd(0), path, how)
	if !ok {
		return
	}
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY || flags&unix.O_TRUNC != 0 || at.now.Kind == 0 && flags&unix.O_CREAT != 0
	switch kind := at.now.Kind; {
	case kind == object.Dir:
		o.note(at, Examined)
		at.openedAs = at.path
	case kind == object.Symlink, flags&(unix.O_PATH|unix.O_DIRECTORY) != 0:
		o.note(at, Examined)
	case flags&onlyNew == onlyNew:
		o.create(at, mode)
	case kind == object.Special:
		o.openSpecial(c, at, flags)
	case writes:
		o.openForWriting(at, flags, mode)
	default:
		o.note(at, Read)
	}
}

func (o *observer) openSpecial(c *call, at place, flags uint32) {
	switch {
	case at.ours, at.ignored:
	case at.Real == "/dev/null", at.Real == "/dev/zero", at.Real == "/dev/urandom", at.Real == "/dev/random":
	case flags&(unix.O_ACCMODE|unix.O_NONBLOCK) == unix.O_RDWR|unix.O_NONBLOCK && programOf(c) == "bash":
		// It opens the terminal at every start, and closes it unused.
	case strings.HasPrefix(at.Real, "/dev/"):
		o.refuse(Device, at.Real)
	default:
		o.refuse(OtherProcess, at.path)
	}
}

// seeChange handles the calls that may change what is at a path.
func (o *observer) seeChange(c *call) bool {
	switch c.number {
	case unix.SYS_MKDIRAT, unix.SYS_MKNODAT:
		if at, ok := o.placeOf(c, 0, 1, creating); ok {
			o.create(at, uint32(c.args[2]))
		}
	case unix.SYS_SYMLINKAT:
		if at, ok := o.placeOf(c, 1, 2, creating); ok {
			o.create(at, 0)
		}
	case unix.SYS_UNLINKAT:
		if at, ok := o.placeOf(c, 0, 1, 0); ok {
			o.remove(at, c.args[2]&unix.AT_REMOVEDIR != 0)
		}
	case unix.SYS_TRUNCATE:
		if at, ok := o.placeOf(c, noDirfd, 0, follow); ok {
			o.openForWriting(at, unix.O_WRONLY, 0)
		}
	case unix.SYS_RENAMEAT:
		o.rename(c, 0)
	case unix.SYS_RENAMEAT2:
		o.rename(c, c.args[4])
	case unix.SYS_LINKAT:
		o.link(c)
	default:
		return o.seeAttribute(c)
	}
	return true
}

func (o *observer) rename(c *call, flags uint64) {
	from, fromOK := o.placeOf(c, 0, 1, 0)
	to, toOK := o.placeOf(c, 2, 3, creating)
	if !fromOK || !toOK {
		return
	}
	if flags&unix.RENAME_NOREPLACE != 0 {
		o.note(to, Found)
	}
	o.copyEntry(from, to)
	if flags&unix.RENAME_EXCHANGE != 0 {
		o.copyEntry(to, from)
		o.touch(from).ModeSet = true
	}
}

func (o *observer) link(c *call) {
	var how lookup
	if c.args[4]&unix.AT_SYMLINK_FOLLOW != 0 {
		how = follow
	}
	from, named := o.placeWithFlags(c, 0, 1, how, c.args[4]&unix.AT_EMPTY_PATH)
	to, ok := o.placeOf(c, 2, 3, creating)
	if !ok {
		return
	}
	o.create(to, 0)
	if named && to.now.Kind == 0 {
		o.copyEntry(from, to)
	} else if named {
		o.note(from, Found)
	}
}

// seeAttribute handles the calls that change a mode, an owner, a time or an extended attribute.
func (o *observer) seeAttribute(c *call) bool {
	altered := func(at place, ok bool) *change {
		if !ok {
			return &change{}
		}
		return o.alter(at)
	}
	switch c.number {
	case unix.SYS_FCHMOD, unix.SYS_FREMOVEXATTR:
		altered(o.start(c, c.fd(0))).ModeSet = true
	case unix.SYS_FCHMODAT:
		altered(o.placeOf(c, 0, 1, follow)).ModeSet = true
	case unix.SYS_FCHMODAT2:
		altered(o.placeWithFlags(c, 0, 1, follow, c.args[3])).ModeSet = true
	case unix.SYS_FCHOWN:
		altered(o.start(c, c.fd(0))).chowned = true
	case unix.SYS_FCHOWNAT:
		altered(o.placeWithFlags(c, 0, 1, follow, c.args[4])).chowned = true
	case unix.SYS_UTIMENSAT:
		var changed *change
		if c.args[1] == 0 {
			changed = altered(o.start(c, c.fd(0)))
		} else {
			changed = altered(o.placeWithFlags(c, 0, 1, follow, c.args[3]))
		}
		changed.TimeSet, changed.touched = c.args[2] != 0, true
	case unix.SYS_REMOVEXATTR:
		altered(o.placeOf(c, noDirfd, 0, follow)).ModeSet = true
	case unix.SYS_FSETXATTR:
		o.checkExtendedAttribute(c)
		altered(o.start(c, c.fd(0))).ModeSet = true
	case unix.SYS_SETXATTR:
		o.checkExtendedAttribute(c)
		altered(o.placeOf(c, noDirfd, 0, follow)).ModeSet = true
	default:
		return false
	}
	return true
}

// checkExtendedAttribute accepts only an access list that says no more than a mode, which is how cp and sed set one.
func (o *observer) checkExtendedAttribute(c *call) {
	const plainListBytes = 4 + 3*8
	if name, _ := o.text(c, 1); name != "system.posix_acl_access" || c.args[3] != plainListBytes {
		o.refuse(OddOutput, "the extended attribute "+name)
	}
}

// ignore marks a path, which need not exist yet, and all below it.
func (o *observer) ignore(path string) {
	if !filepath.IsAbs(path) {
		path = o.workDir.Real + "/" + path
	}
	var mark func(*node)
	mark = func(n *node) {
		n.ignored = true
		for _, child := range n.children {
			mark(child)
		}
	}
	mark(o.known(RealPath(path)))
}
