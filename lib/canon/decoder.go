package canon

import (
	"fmt"
	"slices"
)

// MaxProblems is how many problems a Decoder keeps. It only counts the rest.
const MaxProblems = 40

// A Decoder reads a Value strictly, field by field, and collects what is wrong with it.
// A Field that cannot be read notes a problem and gives the zero value, so that the
// caller need look for errors only once, at the end.
//
// The zero value is ready. It reuses its memory, and is not safe for concurrent use.
type Decoder struct {
	containers []container // the objects and arrays that were opened; a Field finds its path here
	members    []member    // of those objects
	asked      []question
	problems   []error
	count      int
	unreadable *place // of the last Field that was missing or of the wrong kind
}

type container struct {
	Field
	from, to    int  // its part of Decoder.members
	problems    int  // how many there were when it was opened
	wrongOrGone bool // nothing more is said about what it should have held
}

type member struct {
	Member
	taken bool
}

// question is a name that an object was asked for, and so a known one.
type question struct {
	container int32
	name      string
}

const (
	noParent     = -1
	notAnElement = -1
)

// Start forgets the last value and its problems, and returns v as a Field. If v is
// part of a larger document, names are the members that lead to it.
func (d *Decoder) Start(v Value, names ...string) Field {
	d.release(mark{})
	d.problems, d.count, d.unreadable = nil, 0, nil
	f := Field{d: d, place: place{parent: noParent}}
	for i, name := range names {
		d.containers = append(d.containers, container{Field: f})
		f = Field{d: d, place: place{name, int32(i), notAnElement}}
	}
	f.Value = v
	return f
}

// Err returns the first problem, or nil.
func (d *Decoder) Err() error {
	if d.count == 0 {
		return nil
	}
	return d.problems[0]
}

// Problems returns the first MaxProblems problems, and how many there are in all.
func (d *Decoder) Problems() (first []error, count int) { return d.problems, d.count }

// Report notes a problem that names its own place.
func (d *Decoder) Report(err error) { d.insert(d.count, err) }

func (d *Decoder) insert(position int, err error) {
	d.count++
	if position < MaxProblems {
		d.problems = slices.Insert(d.problems, position, err)
		d.problems = d.problems[:min(d.count, MaxProblems)]
	}
}

// mark is how much of its memory a Decoder uses. Returning to it after each
// item of a list keeps that memory independent of the list's length.
type mark struct{ containers, members, asked int }

func (d *Decoder) mark() mark { return mark{len(d.containers), len(d.members), len(d.asked)} }

func (d *Decoder) release(m mark) {
	d.containers, d.members, d.asked = d.containers[:m.containers], d.members[:m.members], d.asked[:m.asked]
	if d.unreadable != nil && int(d.unreadable.parent) >= m.containers {
		d.unreadable = nil
	}
}

// Field is a place in a document, with the value that lies there, if any.
// Reading a Field that is absent is a problem; see Present, Given and Or.
type Field struct {
	Value Value
	d     *Decoder
	place
}

type place struct {
	name   string
	parent int32 // in Decoder.containers
	index  int32
}

// Path returns the place below the root, such as ".steps[0].name".
func (f Field) Path() string {
	if f.parent == noParent {
		return ""
	}
	above := f.d.containers[f.parent].Path()
	if f.index == notAnElement {
		return above + memberStep(f.name)
	}
	return above + elementStep(int(f.index))
}

// Failed reports whether the document has any problem so far.
func (f Field) Failed() bool { return f.d.count > 0 }

// Fail notes err, unless it is nil, as a problem of this field. It says no more
// about a field that could not be read, so a check need not ask whether it was.
func (f Field) Fail(err error) {
	if err == nil || f.silenced() {
		return
	}
	f.report(err)
}

// Failf is Fail for a reason. The reason must quote no value that may be secret.
func (f Field) Failf(format string, args ...any) {
	f.Fail(&Error{Reason: fmt.Sprintf(format, args...)})
}

// Check notes the reason as a problem unless ok.
func (f Field) Check(ok bool, reason string) {
	if !ok {
		f.Fail(&Error{Reason: reason})
	}
}

func (f Field) silenced() bool {
	if f.parent != noParent && f.d.containers[f.parent].wrongOrGone {
		return true
	}
	return f.d.unreadable != nil && *f.d.unreadable == f.place
}

func (f Field) report(err error) {
	if f.d.count < MaxProblems { // a path may be long, and the problems many
		err = f.locate(err)
	}
	f.d.Report(err)
}

func (f Field) locate(err error) error {
	if f.parent == noParent {
		return err
	}
	return below(f.Path(), err)
}

// Is reports whether the field holds that kind of value. Anything else is a problem.
func (f Field) Is(kind Kind) bool {
	if f.Value.Kind() == kind {
		return true
	}
	f.Refuse(f.Value.Expect(kind))
	return false
}

// Refuse notes that the field cannot be read: because it is missing, or else because of err.
func (f Field) Refuse(err error) {
	switch {
	case f.silenced():
		return
	case f.Present() || f.parent == noParent:
		f.Fail(err)
	default:
		f.d.containers[f.parent].report(errorf("missing member %q", f.name))
	}
	f.d.unreadable = new(f.place)
}
