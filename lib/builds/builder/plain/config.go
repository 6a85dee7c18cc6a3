package plain

import (
	"path"
	"strings"

	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

// TreeConfig spells out files, directories and links.
type TreeConfig struct {
	Tree struct {
		Entries []Entry `json:"entries"`
	} `json:"tree"`
}

// Entry is one entry of a Tree, with only the fields of its type. Path is as written.
type Entry struct {
	Type       string  `json:"type"`
	Path       string  `json:"path"`
	Text       *string `json:"text,omitempty"`
	Executable *bool   `json:"executable,omitempty"`
	Target     string  `json:"target,omitempty"`
}

const (
	entryFile    = "file"
	entryDir     = "dir"
	entrySymlink = "symlink"
)

// DecodeTree reads the config of a Tree.
func DecodeTree(f canon.Field, _ *recipe.Scope) *TreeConfig {
	o := f.Object()
	defer o.Done()
	tree := o.Get("tree").Object()
	defer tree.Done()
	c, entries := new(TreeConfig), tree.Get("entries")
	c.Tree.Entries = canon.NonEmptyList(entries, decodeEntry)
	if len(c.Tree.Entries) > 1 && !f.Failed() {
		places := make([]recipe.Place, len(c.Tree.Entries))
		for i, e := range c.Tree.Entries {
			places[i] = recipe.Place{Path: e.place(), IsDir: e.Type == entryDir}
		}
		recipe.CheckPlaces(entries, places)
	}
	return c
}

// decodeEntry ignores unknown members, as the format of requests demands here alone.
func decodeEntry(f canon.Field) Entry {
	o := f.Object()
	e := Entry{Type: o.Get("type").OneOf(entryFile, entryDir, entrySymlink), Path: decodePath(o.Get("path"))}
	switch e.Type {
	case entryFile:
		e.Text, e.Executable = new(o.Get("text").Text()), new(o.Get("executable").Bool())
	case entrySymlink:
		e.Target = recipe.Argument(o.Get("target"))
	}
	return e
}

func decodePath(f canon.Field) string {
	text := recipe.TextWithoutNUL(f)
	for part := range strings.SplitSeq(text, "/") {
		f.Check(part != "" && part != ".." && !strings.Contains(part, `\`), `must be relative, without \, or an empty or .. component`)
	}
	f.Check(text != "." && !strings.HasPrefix(text, "./"), "must not start with a . component")
	return text
}

// Fields yields each entry.
func (c *TreeConfig) Fields(each func(string, []byte)) {
	for _, e := range c.Tree.Entries {
		each("tree.entries["+e.Path+"]", canon.MustMarshal(e))
	}
}

// place is the entry's path without "." components.
func (e Entry) place() string { return path.Clean(e.Path) }

// soleFile returns the entry that is the whole object, if the object is a file.
func (c *TreeConfig) soleFile() (Entry, bool) {
	first := c.Tree.Entries[0]
	return first, len(c.Tree.Entries) == 1 && first.Type == entryFile && !strings.Contains(first.Path, "/")
}
