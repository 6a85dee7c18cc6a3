package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/trace"
)

// place is where a command runs, and how much of that its entry may leave out.
type place struct {
	dir     string // the working directory
	logical string // its name in $PWD, which compilers prefer

	relocatable bool
	keyed       string // what the first key has of the directory
	roots       []root
}

// root is a directory that may lie elsewhere in another checkout. In keys, path sets
// and results its name gives way to a mark: a zero byte and a letter.
type root struct {
	dir, mark string
	// A root that only the debug information maps leaves its name in __FILE__,
	// so it stands for another directory only in the flag that maps it.
	flagOnly bool
}

const maxRoots = 26

func (j *job) locate() (err error) {
	p := &j.place
	if p.dir, err = unix.Getwd(); err != nil {
		return err
	}
	p.logical = p.dir
	if named := j.getenv("PWD"); named != p.dir && filepath.IsAbs(named) && sameDirectory(named, p.dir) {
		p.logical = named
	}
	switch {
	case j.cmd.Relocatable && !j.flags.debug && !j.flags.unmapped: // those name the directory, perhaps compressed
		p.relocatable = true
		p.addRoot(p.dir, false)
		p.addRoot(p.logical, false)
	case j.tool != nil && !j.flags.unmapped:
		p.relocatable = j.takePrefixMaps()
	}
	if !p.relocatable || j.spellsOutRoot() {
		p.relocatable, p.roots, p.keyed = false, nil, p.dir+"\n"+p.logical
	}
	return nil
}

// spellsOutRoot reports whether the key would still name a root. The same words
// in another checkout would lead to this one, while the facts would be about that one.
func (j *job) spellsOutRoot() bool {
	p := &j.place
	if len(p.roots) == 0 {
		return false
	}
	inArgument := func(arg string) bool { return p.mentionsRoot(p.portableArgument(arg)) }
	return slices.ContainsFunc(j.args, inArgument) || slices.ContainsFunc(j.keyedVariables(j.hasKnownVariables()), p.mentionsRoot)
}

func sameDirectory(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// takePrefixMaps makes roots of a compiler's maps, and reports whether they hide the working directory from its result.
func (j *job) takePrefixMaps() bool {
	p := &j.place
	covered := false
	for _, m := range j.flags.maps {
		dir := strings.TrimSuffix(m.dir, "/")
		if !isPlainDirectory(dir) || within("/usr/include", dir) || within("/usr/lib", dir) || within(j.program, dir) {
			continue
		}
		p.addRoot(dir, !m.debug || !m.macro)
		covered = covered || m.debug && within(p.logical, dir) && strings.HasPrefix(p.logical, m.dir)
	}
	if j.flags.debug && covered {
		p.keyed = p.marked(p.logical, true)
	}
	for _, r := range p.roots { // which map wins depends on how they nest
		for _, other := range p.roots {
			if rest, nested := strings.CutPrefix(r.dir, other.dir); nested && rest != "" {
				p.keyed += r.mark + other.mark + rest
			}
		}
	}
	return covered || !j.flags.debug
}

// isPlainDirectory accepts the clean absolute paths that a dependency file has no need to escape.
func isPlainDirectory(dir string) bool {
	return filepath.IsAbs(dir) && filepath.Clean(dir) == dir && !strings.ContainsAny(dir, " \t\n#$\\:")
}

func (p *place) addRoot(dir string, flagOnly bool) {
	if dir == "/" || len(p.roots) == maxRoots {
		return
	}
	if at := slices.IndexFunc(p.roots, func(r root) bool { return r.dir == dir }); at >= 0 {
		p.roots[at].flagOnly = p.roots[at].flagOnly && flagOnly
		return
	}
	p.roots = append(p.roots, root{dir, "\x00" + string(rune('a'+len(p.roots))), flagOnly})
	slices.SortStableFunc(p.roots, func(a, b root) int { return len(b.dir) - len(a.dir) }) // the innermost first
}

func (p *place) mentionsRoot(text string) bool {
	return slices.ContainsFunc(p.roots, func(r root) bool { return strings.Contains(text, r.dir) })
}

// portable replaces the root at the start of a path with its mark.
func (p *place) portable(path string) string { return p.marked(path, false) }

func (p *place) marked(path string, anyRoot bool) string {
	for _, r := range p.roots {
		if (anyRoot || !r.flagOnly) && within(path, r.dir) {
			return r.mark + path[len(r.dir):]
		}
	}
	return path
}

// local is the reverse of portable. A mark that this command does not have leads to no file.
func (p *place) local(path string) string {
	if path == "" || path[0] != 0 {
		return path
	}
	for _, r := range p.roots {
		if rest, found := strings.CutPrefix(path, r.mark); found {
			return r.dir + rest
		}
	}
	return path
}

// portableArgument is portable for an argument that is a path, or an option with one.
// A macro's value is no path: the program may compute with it.
func (p *place) portableArgument(arg string) string {
	slash := strings.IndexByte(arg, '/')
	if len(p.roots) == 0 || slash < 0 {
		return arg
	}
	option, path := arg[:slash], arg[slash:]
	if strings.HasSuffix(option, "-prefix-map=") {
		dir, replacement, _ := strings.Cut(path, "=")
		return option + p.marked(dir, true) + "=" + replacement
	}
	if option == "" || strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "-D") && !strings.HasPrefix(option, "-Wp,") {
		return option + p.portable(path)
	}
	return arg
}

// portableText marks each root in a message or a dependency file. It returns false if localText could not undo that.
func (p *place) portableText(text string) (string, bool) {
	if strings.Contains(text, "\x00") {
		return text, false
	}
	for _, r := range p.roots {
		if r.flagOnly {
			continue
		}
		pieces := strings.Split(text, r.dir+"/")
		for _, before := range pieces[:len(pieces)-1] {
			last, _ := utf8.DecodeLastRuneInString(before)
			if before != "" && !strings.ContainsRune(" \t\n'\"`‘(=:mK", last) { // a colour code ends in m or K
				return text, false
			}
		}
		text = strings.Join(pieces, r.mark+"/")
	}
	return text, true
}

func (p *place) localText(text string) string {
	for _, r := range p.roots {
		text = strings.ReplaceAll(text, r.mark, r.dir)
	}
	return text
}

// names lists what a result must not hold if it is to serve in another checkout.
func (p *place) names() []string {
	names := []string{p.dir, p.logical}
	for _, r := range p.roots {
		names = append(names, r.dir, trace.RealPath(r.dir))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// identity tells this place from every other.
func (p *place) identity() string {
	identity := p.dir + "\n" + p.logical
	for _, r := range p.roots {
		identity += "\n" + r.mark + r.dir
	}
	return identity
}
