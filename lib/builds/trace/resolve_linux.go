package trace

import (
	"os"
	"strconv"
	"strings"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// lookup says how a call treats its path.
type lookup uint8

const (
	follow   lookup = 1 << iota // a symlink at the end is followed
	creating                    // the last component need not exist, but its directory must
	opening                     // data may pass
	typeOnly                    // an earlier look at the last component will do
)

// maxLinks is the kernel's limit for one path.
const maxLinks = 40

// start returns the directory at which a relative path starts, or the file that an empty one means.
func (o *observer) start(c *call, dirfd int) (place, bool) {
	link := c.proc("cwd")
	switch {
	case dirfd != unix.AT_FDCWD:
		o.useDescriptor(c, dirfd, Read)
		link = c.procFd(dirfd)
	case !o.changedDirectory:
		return o.workDir, true
	}
	return o.behind(link)
}

// behind returns the place that a link in /proc leads to, unless that has no name.
func (o *observer) behind(link string) (place, bool) {
	real, err := os.Readlink(link)
	if os.IsPermission(err) {
		o.refuse(Unreadable, "a process hides its files")
	}
	if err != nil || !strings.HasPrefix(real, "/") || strings.HasSuffix(real, " (deleted)") && unix.Access(real, unix.F_OK) != nil {
		return place{}, false
	}
	n := o.known(real)
	switch {
	case n.openedAs != "":
		return place{n, n.openedAs}, true
	case n.change != nil:
		return place{n, n.change.Path}, true
	case len(n.inputs) > 0:
		return place{n, n.inputs[len(n.inputs)-1].Path}, true
	}
	return place{n, n.Real}, true
}

// resolve walks a path as the kernel will, noting each symlink on the way. It
// returns false if the walk ends early, and has then noted why.
func (o *observer) resolve(c *call, dirfd int, path string, how lookup) (at place, ok bool) {
	at = place{o.root, "/"}
	if !strings.HasPrefix(path, "/") {
		if at, ok = o.start(c, dirfd); !ok {
			return at, false
		}
	}
	for links := 0; ; {
		path = strings.TrimLeft(path, "/")
		if path == "" {
			return at, !o.isKernel(at.node)
		}
		if o.isKernel(at.node) {
			if at, path, ok = o.resolveKernel(c, at, path, how); !ok {
				return at, false
			}
			continue
		}
		if at.now.Kind != object.Dir {
			o.noteDeadEnd(at, path, how)
			return at, false
		}
		name, rest, slash := strings.Cut(path, "/")
		path = rest
		switch name {
		case ".":
			continue
		case "..":
			at = o.above(at)
			continue
		}
		next := o.below(at, name)
		if slash || how&typeOnly == 0 || !next.seen || next.change != nil {
			o.glance(next.node)
		}
		if next.now.Kind != object.Symlink || (!slash && how&follow == 0) {
			at = next
			continue
		}
		o.note(next, Found)
		links++
		if links > maxLinks {
			return at, false
		}
		if strings.HasPrefix(next.nowTarget, "/") {
			at = place{o.root, "/"}
		}
		path = next.nowTarget
		if slash {
			path += "/" + rest
		}
	}
}

// noteDeadEnd records why a path cannot go on from a place that is no directory. Where
// the whole path's absence says enough, the directory may appear later and change nothing.
func (o *observer) noteDeadEnd(at place, rest string, how lookup) {
	if at.now.Kind != 0 || at.ours || at.Denied || how&creating != 0 || strings.Contains(rest, "..") {
		o.note(at, Found)
		return
	}
	for name := range strings.SplitSeq(rest, "/") {
		if name != "" && name != "." {
			at = o.below(at, name)
		}
	}
	use := Found
	if how&typeOnly != 0 {
		use = Resolved
	}
	o.note(at, use)
}

func (o *observer) isKernel(n *node) bool {
	return n.parent == o.root && (n.Real == "/proc" || n.Real == "/sys") && !n.ignored
}

// machineFacts are where run-time libraries learn how many threads and how much memory to use.
var machineFacts = [...]string{
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/filesystems", "/proc/mounts", "/proc/cgroups", "/proc/version", "/proc/version_signature",
	"/proc/sys/vm", "/proc/sys/crypto", "/proc/sys/kernel/osrelease", "/proc/sys/kernel/ngroups_max", "/proc/sys/kernel/cap_last_cap",
	"/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max", "/proc/sys/net/core/somaxconn",
	"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm", "/sys/fs/cgroup", "/sys/fs/selinux",
}

// resolveKernel handles a path below /proc or /sys. It returns true if that leads back to ordinary files.
func (o *observer) resolveKernel(c *call, top place, path string, how lookup) (at place, rest string, ok bool) {
	whole := top.Real + "/" + path
	process, inProcess, _ := strings.Cut(path, "/")
	pid, _ := strconv.Atoi(process)
	if top.Real != "/proc" || (process != "self" && process != "thread-self" && pid != int(c.pid)) {
		for _, fact := range machineFacts {
			if strings.HasPrefix(whole+"/", fact+"/") || how&opening == 0 && strings.HasPrefix(fact, whole+"/") {
				return at, "", false
			}
		}
		o.refuse(KernelState, whole)
		return at, "", false
	}
	entry, rest, _ := strings.Cut(inProcess, "/")
	link := c.proc(entry)
	if entry == "fd" && rest != "" {
		var number string
		number, rest, _ = strings.Cut(rest, "/")
		fd, _ := strconv.Atoi(number)
		link = c.procFd(fd)
		use := Examined
		if how&opening != 0 {
			use = Read
			o.wroteStdout = true // it may be that
		}
		if o.useDescriptor(c, fd, use) {
			return at, "", false
		}
	} else if entry != "cwd" && entry != "exe" && entry != "root" {
		return at, "", false // a process may read about itself
	}
	if rest == "" && how&follow == 0 {
		return at, "", false
	}
	at, ok = o.behind(link)
	return at, rest, ok && at.now.Kind != object.Special
}
