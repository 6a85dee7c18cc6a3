package canon

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Marshal returns the canonical JSON of v. It follows `json` tags, MarshalJSON and
// MarshalText as encoding/json does, but a nil slice is [] and a nil map is {}, a float
// keeps its point, and invalid UTF-8 or a float that is not finite is an error.
func Marshal(v any) (Value, error) { return Append(nil, v) }

// MustMarshal is Marshal for values that are known to hold valid text and finite numbers.
func MustMarshal(v any) Value {
	text, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

// Append appends what Marshal returns.
func Append(dst []byte, v any) ([]byte, error) { return encode(dst, reflect.ValueOf(v)) }

func encode(dst []byte, v reflect.Value) ([]byte, error) {
	switch v.Kind() {
	case reflect.Invalid:
		return append(dst, "null"...), nil
	case reflect.Pointer, reflect.Interface:
		return encode(dst, v.Elem())
	default:
	}
	methods := v
	if v.CanAddr() {
		methods = v.Addr()
	}
	if methods.Type().NumMethod() == 0 {
		return encodePlain(dst, v)
	}
	switch m := methods.Interface().(type) {
	case interface{ MarshalJSON() ([]byte, error) }:
		text, err := m.MarshalJSON()
		if err != nil {
			return dst, err
		}
		return new(Parser).Append(dst, text)
	case encoding.TextMarshaler:
		text, err := m.MarshalText()
		if err != nil {
			return dst, err
		}
		return encodeString(dst, string(text))
	}
	return encodePlain(dst, v)
}

func encodePlain(dst []byte, v reflect.Value) ([]byte, error) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return encodeString(dst, v.String())
	case kind == reflect.Bool:
		return strconv.AppendBool(dst, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case v.CanFloat():
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return dst, errorf("a number is not finite")
		}
		return AppendFloat(dst, v.Float()), nil
	case kind == reflect.Struct:
		return encodeStruct(dst, v)
	case kind == reflect.Map:
		return encodeMap(dst, v)
	case kind == reflect.Slice, kind == reflect.Array:
		return encodeList(dst, v)
	}
	return dst, errorf("cannot encode %v", v.Type())
}

func encodeString(dst []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return dst, errorf(NotUTF8)
	}
	return AppendString(dst, s), nil
}

func encodeStruct(dst []byte, v reflect.Value) (_ []byte, err error) {
	dst = append(dst, '{')
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.index)
		if f.omits(value) {
			continue
		}
		dst = append(AppendComma(dst), f.quoted...)
		if f.plain {
			dst, err = encodePlain(dst, value)
		} else {
			dst, err = encode(dst, value)
		}
		if err != nil {
			return dst, InMember(f.name, err)
		}
	}
	return append(dst, '}'), nil
}

func encodeMap(dst []byte, v reflect.Value) (_ []byte, err error) {
	type entry struct {
		name  Value
		value reflect.Value
	}
	entries := make([]entry, 0, v.Len())
	for key, value := range v.Seq2() {
		name, err := encode(nil, key)
		if err == nil {
			err = Value(name).Expect(Text)
		}
		if err != nil {
			return dst, err
		}
		entries = append(entries, entry{name, value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return CompareStrings(a.name, b.name) })
	dst = append(dst, '{')
	for _, e := range entries {
		if dst, err = encode(AppendName(dst, e.name.Bytes()), e.value); err != nil {
			return dst, InMember(e.name.Text(), err)
		}
	}
	return append(dst, '}'), nil
}

func encodeList(dst []byte, v reflect.Value) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range v.Len() {
		if dst, err = encode(AppendComma(dst), v.Index(i)); err != nil {
			return dst, InElement(i, err)
		}
	}
	return append(dst, ']'), nil
}

// AppendComma prepares dst, which ends inside an array or object, for the next item:
// it appends a comma unless that item is the first.
func AppendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

// AppendName starts the next member of the object in which dst ends. Keeping the
// names in order is up to the caller.
func AppendName[S ~string | ~[]byte](dst []byte, name S) []byte {
	return append(AppendString(AppendComma(dst), name), ':')
}
