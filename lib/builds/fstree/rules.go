package fstree

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// MaxText is the most bytes in a path or a link target.
const MaxText = 1 << 20

// CheckText refuses a path or link target that no manifest can hold.
func CheckText(text string) error {
	if len(text) > MaxText {
		return fault.Invalid.Errorf("%.200q… is longer than %d bytes", text, MaxText)
	}
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' {
			if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
				return nil
			}
			return fault.Invalid.Errorf("%.200q cannot be in an fs-tree: it is not UTF-8, or has a control character", text).
				WithHint("rename it, or store the tree as an ordinary object")
		}
	}
	return nil
}

// sequence checks entries as they come, for reading and writing alike.
type sequence struct {
	started bool
	last    string
	// open holds the lengths of the directories whose paths are prefixes of last.
	// Because of the order, only they can have further children.
	open []int
}

func (s *sequence) check(e *Entry) error {
	if err := errors.Join(CheckText(e.Path), CheckText(e.Target)); err != nil {
		return err
	}
	if problem := s.problem(e); problem != "" {
		return fault.Invalid.Errorf("entry %.200q %s", e.Path, problem)
	}
	s.started, s.last = true, e.Path
	if e.Kind == object.Dir {
		s.open = append(s.open, len(e.Path))
	}
	return nil
}

func (s *sequence) problem(e *Entry) string {
	parent, name := Split(e.Path)
	switch {
	case e.Kind != object.Dir && e.Kind != object.File && e.Kind != object.Symlink:
		return "is no file, directory or symlink"
	case e.Mode > MaxMode:
		return fmt.Sprintf("has a mode above %d", MaxMode)
	case !s.started && (e.Path != "" || e.Kind != object.Dir):
		return "comes first, where the root directory belongs"
	case !s.started:
		return ""
	case e.Path == s.last:
		return "appears twice"
	case e.Path < s.last:
		return "is out of order"
	case name == "" || name == "." || name == ".." || e.Path[0] == '/':
		return `has an empty, "." or ".." component`
	case !s.isOpen(e.Path, len(parent)):
		return "has no directory as its parent"
	}
	return ""
}

// isOpen reports whether the first n bytes of path were listed as a directory.
func (s *sequence) isOpen(path string, n int) bool {
	top := len(s.open) - 1
	for !strings.HasPrefix(path, s.last[:s.open[top]]) {
		top--
	}
	s.open = s.open[:top+1]
	for s.open[top] > n {
		top--
	}
	return s.open[top] == n
}

func (s *sequence) finish() error {
	if !s.started {
		return fault.Invalid.Errorf("the root entry is missing")
	}
	return nil
}
