package treeops

import (
	"path"
	"slices"
	"strings"

	"bobr/lib/builds/fstree"
	"bobr/lib/builds/glob"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// selection applies the copies of an FsTreeExport to one entry after another.
type selection struct {
	copies   []Copy
	literals map[string][]int // indexes of copies, by their from
	globs    []globCopy
	used     []bool
	exports  []fstree.Entry // with their destinations as paths
}

type globCopy struct {
	index   int
	pattern *glob.Pattern
	fixed   int // how many leading components are plain names, and so are not copied
}

// selectCopies returns the selected files and symlinks, each with its destination as its path.
func selectCopies(entries fstree.Entries, copies []Copy) ([]fstree.Entry, error) {
	s := selection{copies: copies, literals: map[string][]int{}, used: make([]bool, len(copies))}
	for i, c := range copies {
		special := strings.IndexAny(c.From, glob.Special)
		if special < 0 {
			s.literals[c.From] = append(s.literals[c.From], i)
			continue
		}
		pattern, err := glob.Compile(c.From)
		if err != nil {
			return nil, err
		}
		s.globs = append(s.globs, globCopy{i, pattern, strings.Count(c.From[:special], "/")})
	}
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		if e.Kind != object.Dir {
			s.offer(e)
		}
	}
	if i := slices.Index(s.used, false); i >= 0 {
		return nil, fault.Build.Errorf("copies[%d]: %q selects no file or symlink", i, copies[i].From).
			WithHint(`paths are relative and have no trailing slash, such as "usr/bin"`)
	}
	return s.exports, nil
}

func (s *selection) offer(e fstree.Entry) {
	for from := e.Path; ; from = parentOf(from) {
		for _, i := range s.literals[from] {
			s.take(i, e, strings.TrimPrefix(e.Path[len(from):], "/"))
		}
		if from == "" {
			break
		}
	}
	for _, g := range s.globs {
		if g.pattern.Match(e.Path) {
			s.take(g.index, e, strings.SplitN(e.Path, "/", g.fixed+1)[g.fixed])
		}
	}
}

func (s *selection) take(index int, e fstree.Entry, rest string) {
	e.Path = path.Join(s.copies[index].To, rest)
	s.exports, s.used[index] = append(s.exports, e), true
}
