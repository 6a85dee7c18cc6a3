package canon

import (
	"iter"
	"slices"
	"strings"
)

// Fields is an object whose members are taken by name.
type Fields struct {
	d     *Decoder
	index int32 // in Decoder.containers
}

// Object opens an object. Once its members are taken, call Done.
func (f Field) Object() Fields {
	d, index := f.d, f.open(Object)
	from := len(d.members)
	for name, value := range f.Value.Members() {
		d.members = append(d.members, member{Member: Member{name, value}})
	}
	d.containers[index].from, d.containers[index].to = from, len(d.members)
	return Fields{d, index}
}

func (f Field) open(kind Kind) int32 {
	ok := f.Is(kind)
	f.d.containers = append(f.d.containers, container{Field: f, problems: f.d.count, wrongOrGone: !ok})
	return int32(len(f.d.containers) - 1)
}

func (o Fields) members() []member {
	c := &o.d.containers[o.index]
	return o.d.members[c.from:c.to]
}

// Get takes the member of that name, which may be absent.
func (o Fields) Get(name string) Field {
	o.d.asked = append(o.d.asked, question{o.index, name})
	var value Value
	members := o.members()
	for i := range members {
		if m := &members[i]; string(m.Name) == name {
			m.taken, value = true, m.Value
			break
		}
	}
	return Field{value, o.d, place{name, o.index, notAnElement}}
}

// Fail notes a problem of the object as a whole.
func (o Fields) Fail(err error) { o.d.containers[o.index].Fail(err) }

// Failf is Fail for a reason.
func (o Fields) Failf(format string, args ...any) { o.d.containers[o.index].Failf(format, args...) }

// Rest returns the names of the members that were not taken, in order.
func (o Fields) Rest() (names []string) {
	for _, m := range o.members() {
		if !m.taken {
			names = append(names, string(m.Name))
		}
	}
	return names
}

// Done refuses the members that were not taken. They are listed before the
// object's other problems, since a misspelt member is also a missing one.
func (o Fields) Done() {
	for i, name := range o.Rest() {
		c := &o.d.containers[o.index]
		if position := c.problems + i; position < MaxProblems {
			o.d.insert(position, c.locate(o.unknown(name)))
		} else {
			o.d.count++
		}
	}
}

func (o Fields) unknown(name string) error {
	var known []string
	for _, q := range o.d.asked {
		if q.container == o.index && !slices.Contains(known, q.name) {
			known = append(known, q.name)
		}
	}
	err := errorf("unknown member %.80q", name)
	err.Hint = "the members are " + strings.Join(known, ", ")
	if len(known) == 0 {
		err.Hint = "this object takes no members"
	}
	return err
}

// Members yields the members of an object whose names are free, in order.
// What is opened inside a member is valid only until the next one.
func (f Field) Members() iter.Seq2[string, Field] {
	return func(yield func(string, Field) bool) {
		parent := f.open(Object)
		used := f.d.mark()
		for text, value := range f.Value.Members() {
			name := string(text)
			if !yield(name, Field{value, f.d, place{name, parent, notAnElement}}) {
				return
			}
			f.d.release(used)
		}
	}
}

// Elements yields the elements of an array.
// What is opened inside an element is valid only until the next one.
func (f Field) Elements() iter.Seq2[int, Field] {
	return func(yield func(int, Field) bool) {
		parent := f.open(Array)
		used := f.d.mark()
		for i, value := range f.Value.Elements() {
			if !yield(i, Field{value, f.d, place{"", parent, int32(i)}}) {
				return
			}
			f.d.release(used)
		}
	}
}

// List reads each element of an array. The result is never nil.
func List[T any](f Field, read func(Field) T) []T {
	items := []T{}
	for _, element := range f.Elements() {
		items = append(items, read(element))
	}
	return items
}

// NonEmptyList is List for an array that must have an element.
func NonEmptyList[T any](f Field, read func(Field) T) []T {
	items := List(f, read)
	f.Check(len(items) > 0, "must not be empty")
	return items
}
