package canon

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"sync"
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
func (v Value) Decode(target any) error { return filler{}.decode(v, target) }

// DecodeKnown is Decode, but passes over unknown members.
func (v Value) DecodeKnown(target any) error { return filler{skipUnknown: true}.decode(v, target) }

// filler has a Decoder read the fields that a Go type declares.
type filler struct{ skipUnknown bool }

var idleDecoders = sync.Pool{New: func() any { return new(Decoder) }}

func (r filler) decode(v Value, target any) error {
	d := idleDecoders.Get().(*Decoder)
	defer idleDecoders.Put(d)
	r.fill(d.Start(v), reflect.ValueOf(target).Elem())
	return d.Err()
}

func (r filler) fill(f Field, to reflect.Value) {
	switch target := to.Addr().Interface().(type) {
	case *Value:
		*target = f.Value
		return
	case interface{ UnmarshalJSON([]byte) error }:
		f.Fail(target.UnmarshalJSON(f.Value))
		return
	case encoding.TextUnmarshaler:
		if f.Is(Text) {
			f.Fail(target.UnmarshalText(f.Value.Bytes()))
		}
		return
	case interface{ SetDefaults() }:
		target.SetDefaults()
	}
	switch to.Kind() {
	case reflect.Pointer:
		r.pointer(f, to)
	case reflect.Struct:
		r.structure(f, to)
	case reflect.Map:
		r.mapping(f, to)
	case reflect.Slice:
		r.slice(f, to)
	default:
		fillScalar(f, to)
	}
}

func fillScalar(f Field, to reflect.Value) {
	switch {
	case to.Kind() == reflect.String:
		to.SetString(f.Text())
	case to.Kind() == reflect.Bool:
		to.SetBool(f.Bool())
	case to.CanFloat():
		to.SetFloat(f.Float())
	case to.CanInt():
		most := int64(math.MaxInt64) >> (64 - to.Type().Bits())
		to.SetInt(f.Int(-most-1, most))
	case to.CanUint():
		bits := to.Type().Bits()
		n, err := strconv.ParseUint(string(f.Value), 10, bits)
		if f.Is(Integer) && err != nil {
			f.Failf("expected an integer from 0 to %d", uint64(math.MaxUint64)>>(64-bits))
		}
		to.SetUint(n)
	default:
		f.Failf("cannot decode into %v", to.Type())
	}
}

func (r filler) pointer(f Field, to reflect.Value) {
	if f.Value.Kind() == Null {
		to.SetZero()
		return
	}
	if to.IsNil() {
		to.Set(reflect.New(to.Type().Elem()))
	}
	r.fill(f, to.Elem())
}

func (r filler) structure(f Field, to reflect.Value) {
	o := f.Object()
	for _, field := range fieldsOf(to.Type()) {
		if member := o.Get(field.name); member.Present() {
			r.fill(member, to.FieldByIndex(field.index))
		} else if !field.optional {
			member.Refuse(nil)
		}
	}
	if !r.skipUnknown {
		o.Done()
	}
}

func (r filler) mapping(f Field, to reflect.Value) {
	t := to.Type()
	to.Set(reflect.MakeMap(t))
	for name, member := range f.Members() {
		key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		asKey := member
		asKey.Value = String(name)
		r.fill(asKey, key)
		r.fill(member, element)
		if f.Failed() {
			return
		}
		to.SetMapIndex(key, element)
	}
}

func (r filler) slice(f Field, to reflect.Value) {
	to.Set(reflect.MakeSlice(to.Type(), 0, 0))
	for i, element := range f.Elements() {
		to.Grow(1)
		to.SetLen(i + 1)
		r.fill(element, to.Index(i))
		if f.Failed() {
			return
		}
	}
}
