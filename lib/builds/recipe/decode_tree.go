package recipe

import (
	"slices"
	"strings"

	"bobr/lib/builds/glob"
	"bobr/lib/canon"
)

func (d *decoder) tree(v canon.Value, _ []Input) Config {
	entries := d.object(d.object(v, 1, "tree")[0], 1, "entries")[0]
	tree := &Tree{nonEmptyList(d, entries, d.treeEntry)}
	if len(tree.Entries) > 1 && d.err == nil {
		d.checkTreeLayout(entries, tree)
	}
	return tree
}

// treeEntry alone ignores unknown fields.
func (d *decoder) treeEntry(v canon.Value) TreeEntry {
	f := d.openObject(v, 2, "type", "path", "text", "executable", "target")
	e := TreeEntry{Type: d.oneOf(f[0], EntryFile, EntryDir, EntrySymlink), Path: d.text(f[1])}
	for part := range strings.SplitSeq(e.Path, "/") {
		d.check(part != "" && part != ".." && !strings.ContainsAny(part, "\\\x00"), f[1],
			`must be relative, without \, NUL, or an empty or .. component`)
	}
	d.check(e.Path != "." && !strings.HasPrefix(e.Path, "./"), f[1], "must not start with a . component")
	switch e.Type {
	case EntryFile:
		e.Text, e.Executable = d.text(d.require(v, f[2], "text")), d.boolean(d.require(v, f[3], "executable"))
	case EntrySymlink:
		e.Target = d.argument(d.require(v, f[4], "target"))
	}
	return e
}

func (d *decoder) checkTreeLayout(at canon.Value, tree *Tree) {
	places := make([]place, len(tree.Entries))
	for i, e := range tree.Entries {
		places[i] = place{e.Place(), e.Type == EntryDir}
	}
	d.checkPlaces(at, places)
}

// place is a clean relative path that something will occupy.
type place struct {
	path     string
	hasBelow bool // other places may lie below it
}

// checkPlaces refuses a place used twice, and one below a place that has nothing below it.
func (d *decoder) checkPlaces(at canon.Value, places []place) {
	// With "/" ordered first, whatever lies below a place follows it directly.
	for i := range places {
		places[i].path = strings.ReplaceAll(places[i].path, "/", "\x00")
	}
	slices.SortFunc(places, func(a, b place) int { return strings.Compare(a.path, b.path) })
	show := func(p place) string { return strings.ReplaceAll(p.path, "\x00", "/") }
	for i := 1; i < len(places); i++ {
		switch before, p := places[i-1], places[i]; {
		case p.path == before.path:
			d.fail(at, "the path %q is used twice", show(p))
		case !before.hasBelow && strings.HasPrefix(p.path, before.path+"\x00"):
			d.fail(at, "the path %q lies below %q, which is taken", show(p), show(before))
		}
	}
}

func (d *decoder) fsTreeImport(v canon.Value, _ []Input) Config {
	rules := d.object(d.object(v, 1, "install")[0], 1, "rules")[0]
	return &FsTreeImport{nonEmptyList(d, rules, d.installRule)}
}

func (d *decoder) installRule(v canon.Value) InstallRule {
	f := d.object(v, 2, "path", "attrs")
	rule := InstallRule{Path: d.glob(f[0])}
	attrs := rule.attrs()
	names := make([]string, len(attrs))
	for i, attr := range attrs {
		names[i] = attr.name
	}
	values := d.object(f[1], 0, names...)
	for i, attr := range attrs {
		if given(values[i]) {
			d.check(values[i].Kind() != canon.Text, values[i], "must be an integer; in YAML, an octal one is written 0o755")
			n := d.integer(values[i], 0, attr.max)
			if d.pinner != nil && strings.HasSuffix(attr.name, "_mode") && isChmodDigits(n) {
				d.fail(values[i], "%d is decimal, and so the mode 0o%[1]o; write 0o%[1]d in YAML, or that number's decimal value", n)
			}
			*attr.value = new(uint32(n))
		}
	}
	return rule
}

// isChmodDigits knows the numbers that people give to chmod, and that as decimals are modes nobody wants.
func isChmodDigits(n int64) bool {
	switch n {
	case 444, 555, 600, 640, 644, 660, 664, 700, 711, 750, 755, 770, 775, 777, 1777, 2755, 2775:
		return true
	}
	return false
}

func (d *decoder) fsTreeExport(v canon.Value, _ []Input) Config {
	return &FsTreeExport{nonEmptyList(d, d.object(v, 1, "copies")[0], func(v canon.Value) Copy {
		f := d.object(v, 2, "from", "to")
		c := Copy{From: d.text(f[0]), To: d.text(f[1])}
		if c.IsGlob() {
			d.glob(f[0])
		}
		if c.To != "" {
			d.cleanRelative(f[1])
		}
		return c
	})}
}

func (d *decoder) treeSubset(v canon.Value, _ []Input) Config {
	return &TreeSubset{nonEmptyList(d, d.object(v, 1, "include")[0], func(v canon.Value) string {
		pattern := d.glob(v)
		d.check(pattern != "" && pattern[0] != '/' && !strings.Contains(pattern, `\`) && !strings.Contains("/"+pattern+"/", "/../"),
			v, `must be a relative pattern without \ or a .. component`)
		return pattern
	})}
}

func (d *decoder) treeMove(v canon.Value, _ []Input) Config {
	return &TreeMove{d.cleanRelative(d.object(v, 1, "strip_prefix")[0])}
}

func (d *decoder) glob(v canon.Value) string {
	pattern := d.text(v)
	_, err := glob.Compile(pattern)
	d.wrap(v, err)
	return pattern
}

func (d *decoder) cleanRelative(v canon.Value) string {
	path := d.argument(v)
	for part := range strings.SplitSeq(path, "/") {
		d.check(part != "" && part != "." && part != "..", v, "must be a relative path without an empty, . or .. component")
	}
	return path
}
