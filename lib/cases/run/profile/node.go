package profile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bobr/lib/canon"
)

// problems collects everything that is wrong with a profile, so that one message can list it.
type problems struct {
	lines []string
	count int
}

const maxListed = 40

func (p *problems) addf(path, format string, args ...any) {
	p.count++
	if p.count <= maxListed {
		p.lines = append(p.lines, path+": "+fmt.Sprintf(format, args...))
	}
}

// node is a place in a profile's canonical JSON. Its accessors note a problem
// and return a zero value, so that reading goes on to find the next one.
type node struct {
	path     string
	raw      canon.Value // nil if absent
	problems *problems   // nil below a node already found wrong
}

func (n node) failf(format string, args ...any) {
	if n.problems != nil {
		n.problems.addf(n.path, format, args...)
	}
}

func (n node) unset() bool { return n.raw == nil || n.raw.Kind() == canon.Null }

// or gives an absent node a default, written as canonical JSON.
func (n node) or(text string) node {
	if n.raw == nil {
		n.raw = canon.Value(text)
	}
	return n
}

func (n node) into(target any, want string) bool {
	switch {
	case n.raw == nil:
		n.failf("is missing; it must be %s", want)
	case n.unset() || n.raw.Decode(target) != nil:
		n.failf("must be %s", want)
	default:
		return true
	}
	return false
}

func (n node) boolean() (b bool) {
	n.into(&b, "true or false")
	return b
}

func (n node) text() (s string) {
	n.into(&s, "a string (quote it if it looks like a number)")
	return s
}

func (n node) textWhere(want string, ok func(string) bool) (s string) {
	if n.into(&s, want) && !ok(s) {
		n.failf("must be %s", want)
	}
	return s
}

func notBlank(s string) bool { return strings.TrimSpace(s) != "" }

func (n node) name() string { return n.textWhere("a string that is not blank", notBlank) }

func (n node) shortName(limit int) string {
	return n.textWhere(fmt.Sprintf("a string of at most %d bytes that is not blank", limit),
		func(s string) bool { return notBlank(s) && len(s) <= limit })
}

func (n node) id() string {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
	return n.textWhere("1 to 1,024 letters, digits, '.', '_' or '-'",
		func(s string) bool { return s != "" && len(s) <= 1024 && strings.Trim(s, allowed) == "" })
}

func (n node) oneOf(choices ...string) string {
	return n.textWhere(`"`+strings.Join(choices, `" or "`)+`"`, func(s string) bool { return slices.Contains(choices, s) })
}

func (n node) numberWhere(want string, ok func(Number) bool) (x Number) {
	if n.into(&x, want) && !ok(x) {
		n.failf("must be %s", want)
	}
	return x
}

func (n node) number() Number {
	return n.numberWhere("a number", func(Number) bool { return true })
}

func (n node) unit() Number {
	return n.numberWhere("a number from 0 to 1", func(x Number) bool { return x >= 0 && x <= 1 })
}

func (n node) weight() Number {
	return n.numberWhere("a number that is not negative", func(x Number) bool { return x >= 0 })
}

// nullable reads a node that may be absent or null.
func nullable[T any](n node, read func(node) T) *T {
	if n.unset() {
		return nil
	}
	return new(read(n))
}

// list reads each item of an array.
func list[T any](n node, read func(node) T) []T {
	var items []canon.Value
	n.into(&items, "a list")
	values := make([]T, len(items))
	for i, raw := range items {
		values[i] = read(node{n.path + "[" + strconv.Itoa(i) + "]", raw, n.problems})
	}
	return values
}

// object is a node whose members are taken one by one; those left over are unknown.
type object struct {
	node
	members map[string]canon.Value
	known   []string
}

func (n node) object() *object {
	o := &object{node: n}
	if !n.into(&o.members, "an object") {
		o.problems = nil
	}
	return o
}

func (o *object) get(name string) node {
	raw := o.members[name]
	delete(o.members, name)
	o.known = append(o.known, name)
	return node{o.pathOf(name), raw, o.problems}
}

func (o *object) pathOf(name string) string {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || name == "" {
		name = quoted
	}
	return strings.TrimPrefix(o.path+"."+name, ".")
}

func (o *object) rest() []string { return slices.Sorted(maps.Keys(o.members)) }

// done refuses the members that nothing took: a misspelt field must not silently take its default.
func (o *object) done() {
	for _, name := range o.rest() {
		node{o.pathOf(name), nil, o.problems}.failf("is not a known field; known here: %s", strings.Join(o.known, ", "))
	}
}
