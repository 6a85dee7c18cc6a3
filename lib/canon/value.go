package canon

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"strconv"
)

// A Value is canonical JSON text, or empty for a value that is absent. Its methods
// trust that, and read it in place: parts share its memory. Asking a Value for what
// it is not gives nothing, or false.
type Value []byte

// Member is one name and value of an object.
type Member struct {
	Name  []byte // unescaped
	Value Value
}

// Kind tells the sorts of value apart. Integers and floats are different sorts.
type Kind uint8

// The kinds of value.
const (
	Absent Kind = iota
	Null
	Bool
	Integer
	Float
	Text
	Array
	Object
)

// String names the kind as a sentence would: "an integer".
func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "an integer", "a float", "a string", "an array", "an object"}[k]
}

// Kind returns the sort of v.
func (v Value) Kind() Kind {
	switch at(v, 0) {
	case 0:
		return Absent
	case '"':
		return Text
	case '{':
		return Object
	case '[':
		return Array
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	}
	if skipDigits(v, 1) == len(v) {
		return Integer
	}
	return Float
}

// Expect returns an error unless v is of the given kind.
func (v Value) Expect(kind Kind) error {
	found := v.Kind()
	if found == kind {
		return nil
	}
	err := errorf("expected %v, found %v", kind, found)
	if kind == Text && (found == Integer || found == Float || found == Bool) {
		err.Hint = "put the value in quotes"
	}
	return err
}

// Bytes returns the text of a string. It allocates only if the string has escapes.
func (v Value) Bytes() []byte {
	if at(v, 0) != '"' {
		return nil
	}
	inside := v[1 : len(v)-1 : len(v)-1]
	if bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	return appendUnescaped(make([]byte, 0, len(inside)), inside)
}

// Text returns a copy of the text of a string.
func (v Value) Text() string { return string(v.Bytes()) }

// Int returns an integer that fits int64.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Float returns a number, integer or not, as the nearest float.
func (v Value) Float() (float64, bool) {
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// Members yields an object's unescaped names, in order, with their values.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if at(v, 0) != '{' {
			return
		}
		for i := 1; at(v, i) == '"'; {
			name, colon := readName(v, i)
			end := valueEnd(v, colon+1)
			if !yield(name, v[colon+1:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// readName returns the text of the string at i, and its end. A name without escapes is read once.
func readName(v Value, i int) (name []byte, end int) {
	if quote := nextSpecial(v, i+1); at(v, quote) == '"' {
		return v[i+1 : quote : quote], quote + 1
	}
	end = stringEnd(v, i)
	return v[i:end].Bytes(), end
}

// AppendMembers appends an object's members to dst.
func (v Value) AppendMembers(dst []Member) []Member {
	for name, value := range v.Members() {
		dst = append(dst, Member{name, value})
	}
	return dst
}

// Elements yields an array's positions and values.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if at(v, 0) != '[' {
			return
		}
		for n, i := 0, 1; i < len(v)-1; n++ {
			end := valueEnd(v, i)
			if !yield(n, v[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Get returns an object's member of that name, or nil.
func (v Value) Get(name string) Value {
	for have, value := range v.Members() {
		if string(have) == name {
			return value
		}
	}
	return nil
}

// MarshalJSON lets a Value be a field of what is encoded; an absent one is null.
func (v Value) MarshalJSON() ([]byte, error) {
	if len(v) == 0 {
		return []byte("null"), nil
	}
	return v, nil
}

// UnmarshalJSON keeps a canonical copy of src.
func (v *Value) UnmarshalJSON(src []byte) (err error) {
	*v, err = Parse(src)
	return err
}

// Extent returns the length of the JSON value that starts src, judging by quotes and
// brackets alone, or len(src) if the value may go on. It finds the parts of a stream
// that a Parser then checks.
func Extent(src []byte) int { return valueEnd(src, 0) }

func valueEnd(s []byte, i int) int {
	switch at(s, i) {
	case '"':
		return stringEnd(s, i)
	case '{', '[':
		return containerEnd(s, i)
	}
	for i < len(s) && s[i] != ',' && s[i]|0x20 != '}' && s[i] > ' ' { // |0x20 turns ']' into '}'
		i++
	}
	return i
}

func containerEnd(s []byte, i int) int {
	for depth := 0; i < len(s); {
		c := s[i]
		if c == '"' {
			i = stringEnd(s, i)
			continue
		}
		i++
		switch c | 0x20 { // square brackets become curly ones
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return len(s)
}

func stringEnd(s []byte, i int) int {
	if i+9 <= len(s) { // most strings of a document's structure end within a word
		quote := i + 1 + bits.TrailingZeros64(specials(binary.LittleEndian.Uint64(s[i+1:])))/8
		if at(s, quote) == '"' {
			return quote + 1
		}
	}
	for i++; i < len(s); i += 2 {
		i = nextSpecial(s, i)
		if at(s, i) != '\\' {
			return min(i+1, len(s))
		}
	}
	return len(s)
}
