package recipe

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// decoder reads a document by hand, since reflection would cost a large no-op
// run most of its time. The first error sticks, and from then on results are
// meaningless but harmless. An absent value reads as the zero value.
type decoder struct {
	name    string      // of the document, for errors; "" if the user never saw it
	root    canon.Value // without its nodes; decoded strings point into both
	current canon.Value // the node being decoded, blamed for what is absent
	nodes   map[string]*Node
	arch    string
	pinner  Pinner // nil for a request, where nothing may be left out
	silent  bool   // nobody will read the error
	buf     []byte
	err     error
}

func present(v canon.Value) bool { return len(v) > 0 }

// given is present for the few fields in which null stands for absent.
func given(v canon.Value) bool { return present(v) && v.Kind() != canon.Null }

func (d *decoder) fail(at canon.Value, format string, args ...any) {
	if d.err == nil {
		d.wrap(at, fault.Invalid.Errorf(format, args...))
	}
}

func (d *decoder) check(ok bool, at canon.Value, reason string) {
	if !ok {
		d.fail(at, "%s", reason)
	}
}

func (d *decoder) wrap(at canon.Value, err error) {
	if err == nil || d.err != nil {
		return
	}
	if d.silent {
		d.err = err
	} else if path := d.pathOf(at); d.name != "" {
		d.err = fmt.Errorf("%s: $%s: %w", d.name, path, err)
	} else if _, field, ok := strings.Cut(path, ".config."); ok {
		d.err = fmt.Errorf("%s: %w", field, err)
	} else {
		d.err = err
	}
}

// pathOf finds a part of the document by its address, so that decoding need not carry paths.
func (d *decoder) pathOf(part canon.Value) string {
	if !present(part) {
		part = d.current
	}
	for id, node := range d.nodes {
		if holds(node.value, part) {
			return ".nodes" + memberStep(id) + pathTo(node.value, part)
		}
	}
	return pathTo(d.root, part)
}

func pathTo(v, part canon.Value) string {
	for name, member := range v.Members() {
		if holds(member, part) {
			return memberStep(string(name)) + pathTo(member, part)
		}
	}
	for i, element := range v.Elements() {
		if holds(element, part) {
			return fmt.Sprintf("[%d]", i) + pathTo(element, part)
		}
	}
	return ""
}

func holds(v, part canon.Value) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(part)))-uintptr(unsafe.Pointer(unsafe.SliceData(v))) < uintptr(len(v))
}

func memberStep(name string) string {
	if object.IsPlainName(name) {
		return "." + name
	}
	return fmt.Sprintf("[%q]", name)
}

// is reports whether v is there and of that kind; another kind is an error.
func (d *decoder) is(v canon.Value, kind canon.Kind) bool {
	if v.Kind() == kind {
		return true
	}
	if present(v) {
		d.wrap(v, v.Expect(kind))
	}
	return false
}

// fields are the members of an object, in the order in which they were asked for.
type fields [12]canon.Value

// object takes an object apart. The first `required` names must be there, and no unknown one may.
func (d *decoder) object(v canon.Value, required int, names ...string) fields {
	return d.members(v, false, required, names)
}

// openObject is object, but passes over unknown members.
func (d *decoder) openObject(v canon.Value, required int, names ...string) fields {
	return d.members(v, true, required, names)
}

func (d *decoder) members(v canon.Value, open bool, required int, names []string) (f fields) {
	if present(v) && !d.is(v, canon.Object) {
		return f
	}
	for name, value := range v.Members() {
		if i := slices.Index(names, borrow(name)); i >= 0 {
			f[i] = value
		} else if !open {
			d.fail(value, "unknown field; known here: %s", strings.Join(orNone(names), ", "))
		}
	}
	for i, name := range names[:required] {
		d.require(v, f[i], name)
	}
	return f
}

func orNone(names []string) []string {
	if len(names) == 0 {
		return []string{"none"}
	}
	return names
}

func (d *decoder) require(parent, v canon.Value, name string) canon.Value {
	if !present(v) {
		d.fail(parent, "the field %q is missing", strings.Clone(name))
	}
	return v
}

// defaulted is require for a field that only a recipe file may leave out.
func (d *decoder) defaulted(parent, v canon.Value, name string) canon.Value {
	if !present(v) && d.pinner == nil {
		d.wrap(parent, errUnpinned(name))
	}
	return v
}

func errUnpinned(field string) error {
	return fault.Invalid.Errorf("the field %q is missing", field).
		WithHint("a recipe file becomes a request with `bobr-hash pin FILE`")
}

func (d *decoder) forbid(reason string, values ...canon.Value) {
	for _, v := range values {
		d.check(!present(v), v, reason)
	}
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (d *decoder) text(v canon.Value) string {
	if !d.is(v, canon.Text) {
		return ""
	}
	return borrow(v.Bytes())
}

func (d *decoder) textWithoutNUL(v canon.Value) string {
	text := d.text(v)
	d.check(strings.IndexByte(text, 0) < 0, v, "must not contain NUL")
	return text
}

// argument reads text that can be handed to the kernel.
func (d *decoder) argument(v canon.Value) string {
	text := d.textWithoutNUL(v)
	d.check(text != "", v, "must not be empty")
	return text
}

func (d *decoder) notBlank(v canon.Value) string {
	text := d.textWithoutNUL(v)
	d.check(strings.TrimSpace(text) != "", v, "must not be blank")
	return text
}

func (d *decoder) absolute(v canon.Value) string {
	path := d.textWithoutNUL(v)
	d.check(!present(v) || strings.HasPrefix(path, "/"), v, "must be an absolute path")
	return path
}

func (d *decoder) oneOf(v canon.Value, choices ...string) string {
	text := d.text(v)
	if present(v) && !slices.Contains(choices, text) {
		d.fail(v, "must be one of %s", strings.Join(choices, ", "))
	}
	return text
}

func (d *decoder) boolean(v canon.Value) bool { return d.is(v, canon.Bool) && v[0] == 't' }

func (d *decoder) integer(v canon.Value, least, most int64) int64 {
	n, ok := v.Int()
	if present(v) && (!ok || n < least || n > most) {
		d.fail(v, "must be an integer from %d to %d", least, most)
	}
	return n
}

func list[T any](d *decoder, v canon.Value, item func(canon.Value) T) (items []T) {
	if d.is(v, canon.Array) {
		for _, element := range v.Elements() {
			items = append(items, item(element))
		}
	}
	return items
}

func nonEmptyList[T any](d *decoder, v canon.Value, item func(canon.Value) T) []T {
	items := list(d, v, item)
	d.check(len(items) > 0, v, "must not be empty")
	return items
}
