package canon

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Unmarshal parses JSON text and decodes it as Value.Decode does.
func Unmarshal(src []byte, target any) error {
	v, err := Parse(src)
	if err != nil {
		return err
	}
	return v.Decode(target)
}

// Decode stores v in what target points to, strictly. Errors name the path.
//
//   - Names come from `json` tags and match exactly. An unknown member is an error.
//   - A missing member is an error, unless its field has omitempty, omitzero or the tag
//     `canon:"optional"`; the field then keeps what it held. A struct with a method
//     SetDefaults() has it called first, wherever it lies.
//   - Only pointers and Values take null. Integer types take no floats.
//   - A Value field shares v's memory. UnmarshalJSON methods get canonical text, and
//     UnmarshalText methods the text of a string.
func (v Value) Decode(target any) error {
	return decoder{}.value(v, reflect.ValueOf(target).Elem())
}

// DecodeKnown is Decode, but passes over unknown members.
func (v Value) DecodeKnown(target any) error {
	return decoder{skipUnknown: true}.value(v, reflect.ValueOf(target).Elem())
}

type decoder struct{ skipUnknown bool }

func (d decoder) value(v Value, to reflect.Value) error {
	switch target := to.Addr().Interface().(type) {
	case *Value:
		*target = v
		return nil
	case interface{ UnmarshalJSON([]byte) error }:
		return target.UnmarshalJSON(v)
	case encoding.TextUnmarshaler:
		if err := v.Expect(Text); err != nil {
			return err
		}
		return target.UnmarshalText(v.Bytes())
	case interface{ SetDefaults() }:
		target.SetDefaults()
	}
	switch to.Kind() {
	case reflect.Pointer:
		return d.pointer(v, to)
	case reflect.Struct:
		return d.structure(v, to)
	case reflect.Map:
		return d.mapping(v, to)
	case reflect.Slice:
		return d.slice(v, to)
	default:
		return decodeScalar(v, to)
	}
}

func decodeScalar(v Value, to reflect.Value) error {
	switch {
	case to.Kind() == reflect.String:
		to.SetString(v.Text())
		return v.Expect(Text)
	case to.Kind() == reflect.Bool:
		to.SetBool(at(v, 0) == 't')
		return v.Expect(Bool)
	case to.CanFloat():
		f, ok := v.Float()
		if !ok {
			return errorf("expected a number, found %v", v.Kind())
		}
		to.SetFloat(f)
		return nil
	case to.CanInt(), to.CanUint():
		return decodeInteger(v, to)
	}
	return errorf("cannot decode into %v", to.Type())
}

func decodeInteger(v Value, to reflect.Value) error {
	if err := v.Expect(Integer); err != nil {
		return err
	}
	bits := to.Type().Bits()
	if to.CanUint() {
		n, err := strconv.ParseUint(string(v), 10, bits)
		if err != nil {
			return errorf("expected an integer from 0 to %d", uint64(math.MaxUint64)>>(64-bits))
		}
		to.SetUint(n)
		return nil
	}
	n, err := strconv.ParseInt(string(v), 10, bits)
	if err != nil {
		limit := int64(math.MaxInt64) >> (64 - bits)
		return errorf("expected an integer from %d to %d", -limit-1, limit)
	}
	to.SetInt(n)
	return nil
}

func (d decoder) pointer(v Value, to reflect.Value) error {
	if v.Kind() == Null {
		to.SetZero()
		return nil
	}
	if to.IsNil() {
		to.Set(reflect.New(to.Type().Elem()))
	}
	return d.value(v, to.Elem())
}

// structure walks the members and the fields side by side, both being sorted. It
// reports an unknown member before a missing one, which it may be a misspelling of.
func (d decoder) structure(v Value, to reflect.Value) error {
	if err := v.Expect(Object); err != nil {
		return err
	}
	fields := fieldsOf(to.Type())
	rest, missing := fields, ""
	pass := func() {
		if !rest[0].optional && missing == "" {
			missing = rest[0].name
		}
		rest = rest[1:]
	}
	for name, value := range v.Members() {
		for len(rest) > 0 && rest[0].name < string(name) {
			pass()
		}
		if len(rest) == 0 || rest[0].name != string(name) {
			if d.skipUnknown {
				continue
			}
			return unknownMember(name, fields)
		}
		if err := d.value(value, to.FieldByIndex(rest[0].index)); err != nil {
			return InMember(rest[0].name, err)
		}
		rest = rest[1:]
	}
	for len(rest) > 0 {
		pass()
	}
	if missing != "" {
		return errorf("missing member %q", missing)
	}
	return nil
}

func unknownMember(name []byte, fields []field) error {
	err := errorf("unknown member %.80q", name)
	if len(fields) == 0 {
		err.Hint = "this object takes no members"
		return err
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	err.Hint = "the members are " + strings.Join(names, ", ")
	return err
}

func (d decoder) mapping(v Value, to reflect.Value) error {
	if err := v.Expect(Object); err != nil {
		return err
	}
	t := to.Type()
	to.Set(reflect.MakeMap(t))
	for name, value := range v.Members() {
		key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		err := d.value(AppendString(nil, name), key)
		if err == nil {
			err = d.value(value, element)
		}
		if err != nil {
			return InMember(string(name), err)
		}
		to.SetMapIndex(key, element)
	}
	return nil
}

func (d decoder) slice(v Value, to reflect.Value) error {
	if err := v.Expect(Array); err != nil {
		return err
	}
	to.Set(reflect.MakeSlice(to.Type(), 0, 0))
	for i, value := range v.Elements() {
		to.Grow(1)
		to.SetLen(i + 1)
		if err := d.value(value, to.Index(i)); err != nil {
			return InElement(i, err)
		}
	}
	return nil
}
