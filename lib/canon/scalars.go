package canon

import "strings"

// Present reports whether the field is there, even as null.
func (f Field) Present() bool { return len(f.Value) > 0 }

// Given reports whether the field is there and is not null.
func (f Field) Given() bool { return f.Present() && f.Value[0] != 'n' }

// Or gives an absent field a default, written as canonical JSON.
func (f Field) Or(text string) Field {
	if !f.Present() {
		f.Value = Value(text)
	}
	return f
}

// Optional reads a field that may be absent, and is then the zero value.
func Optional[T any](f Field, read func(Field) T) (value T) {
	if f.Present() {
		return read(f)
	}
	return value
}

// Nullable reads a field that may be absent or null, and is then nil.
func Nullable[T any](f Field, read func(Field) T) *T {
	if f.Given() {
		return new(read(f))
	}
	return nil
}

// Bool reads true or false.
func (f Field) Bool() bool { return f.Is(Bool) && f.Value[0] == 't' }

// Text reads a string.
func (f Field) Text() string {
	f.Is(Text)
	return f.Value.Text()
}

// NotBlank reads a string that holds more than white space.
func (f Field) NotBlank() string {
	text := f.Text()
	f.Check(strings.TrimSpace(text) != "", "must not be blank")
	return text
}

// OneOf reads a string that is one of the choices. It gives "" for any other.
func (f Field) OneOf(choices ...string) string {
	f.Is(Text)
	text := f.Value.Bytes()
	for _, choice := range choices {
		if string(text) == choice {
			return choice
		}
	}
	f.Failf("must be one of %s", strings.Join(choices, ", "))
	return ""
}

// Int reads an integer from least to most.
func (f Field) Int(least, most int64) int64 {
	n, ok := f.Value.Int()
	if f.Is(Integer) && (!ok || n < least || n > most) {
		f.Refuse(errorf("expected an integer from %d to %d", least, most))
	}
	return n
}

// Float reads a number, integer or not.
func (f Field) Float() float64 {
	x, ok := f.Value.Float()
	if !ok {
		f.Refuse(errorf("expected a number, found %v", f.Value.Kind()))
	}
	return x
}
