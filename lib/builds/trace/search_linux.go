package trace

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
)

// probes counts the looks for one name in each directory of SearchPath.
type probes struct {
	count  map[string]int
	absent map[string]bool
}

func searchDir(dir string) string { return strings.TrimRight(dir, "/") }

func (o *observer) prepareSearches() {
	o.probes, o.searchDirs = map[string]*probes{}, map[string]int{}
	for _, dir := range o.cmd.SearchPath {
		o.searchDirs[searchDir(dir)]++
		o.DependsOnPath = o.DependsOnPath || !strings.HasPrefix(dir, "/")
	}
}

// probe counts what may be a step in a search for a program. It returns true if nothing
// is there, and leaves it to settleSearches whether that absence is an Input.
func (o *observer) probe(path string) bool {
	slash := strings.LastIndexByte(path, '/')
	if slash <= 0 || path[0] != '/' {
		return false
	}
	dir, name := searchDir(path[:slash]), path[slash+1:]
	if o.searchDirs[dir] == 0 || name == "" || name == "." || name == ".." {
		return false
	}
	p := o.probes[name]
	if p == nil {
		p = &probes{map[string]int{}, map[string]bool{}}
		o.probes[name] = p
	}
	p.count[dir]++
	if _, err := disk.Lstat(path); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) {
		return false
	}
	p.absent[dir] = true
	return true
}

// settleSearches turns probes that went through SearchPath in order into a Search,
// which holds for another PATH too. All other probes are ordinary Inputs.
func (o *observer) settleSearches() {
	for _, name := range slices.Sorted(maps.Keys(o.probes)) {
		p := o.probes[name]
		first := searchDir(o.cmd.SearchPath[0])
		passed, found, complete := o.followSearch(name, p)
		if complete {
			o.Searches = append(o.Searches, Search{name, found})
		}
		for _, dir := range slices.Sorted(maps.Keys(p.absent)) {
			// More looks here than in the first directory mean that some were aimed at this one.
			searched := complete && passed[dir]
			if searched && p.count[dir] <= p.count[first]*o.searchDirs[dir] {
				continue
			}
			o.noteAbsentProgram(dir + "/" + name)
			o.DependsOnPath = o.DependsOnPath || p.count[first] > 0 && len(p.count) > 1 && !searched
		}
	}
}

// followSearch repeats a search, and reports whether the command looked wherever that does.
func (o *observer) followSearch(name string, p *probes) (passed map[string]bool, found string, complete bool) {
	passed = map[string]bool{}
	for _, dir := range o.cmd.SearchPath {
		if p.count[searchDir(dir)] == 0 {
			return passed, "", false
		}
		if path := InDir(dir, name); isProgram(path) {
			return passed, path, !p.absent[searchDir(dir)]
		}
		passed[searchDir(dir)] = true
	}
	return passed, "", true
}

func (o *observer) noteAbsentProgram(path string) {
	at, ok := o.resolve(&call{}, unix.AT_FDCWD, path, 0)
	if ok && o.note(at, Found) != nil && at.Stat.Kind != 0 {
		o.refuse(InputChanged, path)
	}
}
