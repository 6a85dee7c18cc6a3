package filter

import (
	"slices"
	"unicode/utf8"

	"bobr/lib/canon"
)

const maxMessageBytes = 1024

// Line is one case on its way through the filters: a worker's line or a native case,
// with the members that earlier filters added.
type Line struct {
	Number  int // in the input, from 1
	object  canon.Value
	members []canon.Member
}

// Get returns a member of the line, or nil.
func (l *Line) Get(name string) canon.Value {
	for _, member := range l.members {
		if string(member.Name) == name {
			return member.Value
		}
	}
	return nil
}

// FromWorker reports whether the line has a worker's form, with the case under "source".
func (l *Line) FromWorker() bool {
	return l.Get("case_id") != nil && l.Get("source").Kind() == canon.Object
}

// Case returns the case as its dataset holds it.
func (l *Line) Case() canon.Value {
	if l.FromWorker() {
		return l.Get("source")
	}
	return l.object
}

// Failed reports whether an earlier command gave the case an outcome other than "completed".
func (l *Line) Failed() bool {
	outcome := l.Get("outcome").Text()
	return outcome == "error" || outcome == "abstained"
}

// isHeader recognises the first line of a native dataset.
func (l *Line) isHeader() bool {
	return l.Get("schema") != nil && l.Get("fields") != nil && l.Get("input") == nil && l.Get("output") == nil
}

// Field is a member to print. One without a value is left out.
type Field struct {
	Name  string
	Value canon.Value
}

// With returns the line as text, with fields in place of its own members of those names.
func (l *Line) With(fields ...Field) []byte {
	all := make([]Field, 0, len(l.members)+len(fields))
	for _, member := range l.members {
		name := string(member.Name)
		if !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name }) {
			all = append(all, Field{name, member.Value})
		}
	}
	return Format(append(all, fields...)...)
}

// Format returns a JSON line of those fields, in that order.
func Format(fields ...Field) []byte {
	size := len("{}\n")
	for _, field := range fields {
		size += len(`,"":`) + len(field.Name) + len(field.Value)
	}
	text := append(make([]byte, 0, size), '{')
	for _, field := range fields {
		if field.Value != nil {
			text = append(canon.AppendName(text, field.Name), field.Value...)
		}
	}
	return append(text, '}', '\n')
}

// Message returns the field for a note on a result, cut to the length that a run keeps.
func Message(text string) Field {
	return Field{"message", canon.String(Cut(text, maxMessageBytes))}
}

// Failure returns the fields that make err the outcome of a case.
func Failure(err error) []Field {
	return []Field{{"outcome", canon.String("error")}, Message(err.Error())}
}

// Cut shortens text to at most limit bytes, marking the cut with an ellipsis.
func Cut(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}
