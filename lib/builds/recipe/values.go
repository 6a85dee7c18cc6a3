package recipe

import (
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
)

// The kinds of value that several configs hold.

// TextWithoutNUL reads text that can be handed to the kernel.
func TextWithoutNUL(f canon.Field) string {
	text := f.Text()
	f.Check(strings.IndexByte(text, 0) < 0, "must not contain NUL")
	return text
}

// Argument is TextWithoutNUL that is not empty.
func Argument(f canon.Field) string {
	text := TextWithoutNUL(f)
	f.Check(text != "", "must not be empty")
	return text
}

// NotBlank is TextWithoutNUL that holds more than white space.
func NotBlank(f canon.Field) string {
	TextWithoutNUL(f)
	return f.NotBlank()
}

// Absolute reads an absolute path.
func Absolute(f canon.Field) string {
	path := TextWithoutNUL(f)
	f.Check(strings.HasPrefix(path, "/"), "must be an absolute path")
	return path
}

// CleanRelative reads a path that leads down from a directory.
func CleanRelative(f canon.Field) string {
	path := Argument(f)
	for part := range strings.SplitSeq(path, "/") {
		f.Check(part != "" && part != "." && part != "..", "must be a relative path without an empty, . or .. component")
	}
	return path
}

// Hash reads an object hash.
func Hash(f canon.Field) object.Hash {
	hash, ok := object.Decode[object.Hash](strings.TrimSpace(f.Text()))
	f.Check(ok, "must be 64 lowercase hex digits")
	return hash
}

// Variables reads an environment, which may be absent.
func Variables(f canon.Field) map[string]string {
	variables := map[string]string{}
	for name, value := range f.Or("{}").Members() {
		CheckKey(value, name)
		variables[name] = TextWithoutNUL(value)
	}
	return variables
}

// CheckKey refuses a member whose name could not be that of a variable or a file.
func CheckKey(member canon.Field, name string) {
	member.Check(object.IsPlainName(name), "the key must match [A-Za-z0-9._-]+ and not be . or ..")
}

// Place is a clean relative path that something will occupy.
type Place struct {
	Path  string
	IsDir bool // other places may lie below it
}

// CheckPlaces refuses a place used twice, and one below a place that is no directory.
func CheckPlaces(f canon.Field, places []Place) {
	// With "/" ordered first, whatever lies below a place follows it directly.
	for i := range places {
		places[i].Path = strings.ReplaceAll(places[i].Path, "/", "\x00")
	}
	slices.SortFunc(places, func(a, b Place) int { return strings.Compare(a.Path, b.Path) })
	show := func(p Place) string { return strings.ReplaceAll(p.Path, "\x00", "/") }
	for i := 1; i < len(places); i++ {
		switch before, p := places[i-1], places[i]; {
		case p.Path == before.Path:
			f.Failf("the path %q is used twice", show(p))
		case !before.IsDir && strings.HasPrefix(p.Path, before.Path+"\x00"):
			f.Failf("the path %q lies below %q, which is taken", show(p), show(before))
		}
	}
}
