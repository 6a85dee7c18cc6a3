package cache

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// confinement decides where a result from another machine may write: inside the working
// directory, and at the paths in the command's arguments.
//
// The tracer records an output by a clean path with no symlink before its last part. An output
// that has any other path, or would have once the result's own links are made, is refused.
// So where a path leads can be told from its text.
type confinement struct {
	*job
	named   map[string]bool   // the paths in the arguments
	actions map[string]action // of the result, by real path
	sound   map[string]bool   // the directories that are known to be reached through no symlink
}

// firstForbidden returns the path of an output that a foreign result may not have, or "".
func (j *job) firstForbidden(outputs []output) string {
	c := &confinement{job: j, actions: map[string]action{}, sound: map[string]bool{"/": true, j.place.dir: true}}
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o output) bool { return !o.hasPath() })
	paths := make([]string, len(outputs))
	for i, o := range outputs {
		paths[i] = c.realPath(o.path)
		if _, repeated := c.actions[paths[i]]; repeated || paths[i] == "" {
			return j.place.local(o.path)
		}
		c.actions[paths[i]] = o.action
	}
	for i, o := range outputs {
		if !c.isSoundDir(filepath.Dir(paths[i])) || !c.permits(o, paths[i]) {
			return j.place.local(o.path)
		}
	}
	return ""
}

// realPath makes a portable path absolute, and resolves its root. It is "" for a path that no tracer wrote.
func (c *confinement) realPath(portable string) string {
	path := c.place.local(portable)
	if filepath.Clean(path) != path || strings.Contains(path, "\x00") {
		return ""
	}
	for _, r := range c.place.roots {
		if rest, found := strings.CutPrefix(portable, r.mark); found {
			if !strings.HasPrefix(rest, "/") {
				return ""
			}
			return filepath.Join(trace.RealPath(r.dir), rest)
		}
	}
	return c.absolute(path)
}

// isSoundDir reports whether dir and all above it are plain directories while the result is restored.
func (c *confinement) isSoundDir(dir string) bool {
	if c.sound[dir] {
		return true
	}
	action, isOutput := c.actions[dir]
	switch kind := c.look(dir).Stat.Kind; {
	case isOutput && action == makeDir:
	case isOutput && action != setMode && action != touch, kind == object.Symlink:
		return false
	}
	c.sound[dir] = c.isSoundDir(filepath.Dir(dir))
	return c.sound[dir]
}

func (c *confinement) permits(o output, path string) bool {
	there := c.look(path).Stat
	const setID = unix.S_ISUID | unix.S_ISGID
	inPlace := o.action == setMode || o.action == touch
	switch {
	case within(c.place.dir, path):
		return false
	case inPlace && (there.Kind == object.Symlink || there.Kind != object.Dir && there.Links > 1): // it would reach a file elsewhere
		return false
	case o.action != makeDir && (!inPlace || there.Kind != object.Dir) && o.mode.bits&setID != 0:
		return false
	case o.action == writeFile && o.mode.rule == kept && there.Mode&setID != 0:
		return false
	case o.action == makeSymlink && (there.Kind == object.Dir || there.Kind == object.Symlink) && c.hasLinkedRoot(): // it could move that root
		return false
	case within(path, c.place.dir):
		return true
	case c.isNamed(path): // but an argument such as -I/usr/include gives no right to remove that
		return there.Kind != object.Dir && there.Kind != object.Special
	}
	return there.Kind != object.Special && c.isInNamedDir(path)
}

func (c *confinement) hasLinkedRoot() bool {
	return slices.ContainsFunc(c.place.roots, func(r root) bool { return trace.RealPath(r.dir) != r.dir })
}

// isInNamedDir leaves out the directories around the working one, since "/" and ".." are in many
// arguments. The directories in a compiler's or linker's arguments are those that it searches.
func (c *confinement) isInNamedDir(path string) bool {
	if c.tool != nil && c.tool.overwrites() {
		return false
	}
	for dir := filepath.Dir(path); !within(c.place.dir, dir); dir = filepath.Dir(dir) {
		if c.isNamed(dir) {
			return true
		}
	}
	return false
}

// isNamed follows no symlink at the end of an argument, since an earlier foreign result could have put it there.
func (c *confinement) isNamed(path string) bool {
	if c.named == nil {
		c.named = map[string]bool{}
		for _, arg := range c.args[1:] {
			for _, text := range pathsIn(arg) {
				c.named[c.resolveParent(text)] = true
			}
		}
	}
	return c.named[path]
}

func (c *confinement) resolveParent(path string) string {
	if !filepath.IsAbs(path) {
		path = c.place.dir + "/" + path // not cleaned, as ".." may follow a symlink
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	return filepath.Join(trace.RealPath("/"+dir), name)
}

// pathsIn returns what may be a path in an argument: PATH, -oPATH, --out=PATH, of=PATH or -Wl,-Map,PATH.
func pathsIn(arg string) []string {
	paths := []string{arg}
	if _, value, found := strings.Cut(arg, "="); found {
		paths = append(paths, value)
	}
	if strings.HasPrefix(arg, "-") {
		paths = append(paths, strings.TrimLeft(arg, "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	}
	if strings.HasPrefix(arg, "-W") {
		paths = append(paths, strings.FieldsFunc(arg, func(r rune) bool { return r == ',' || r == '=' })...)
	}
	return paths
}
