package canon

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is a struct field as a member of an object.
type field struct {
	name      string
	index     []int
	optional  bool
	omitEmpty bool
	omitZero  bool
	quoted    string // the name as JSON, with its colon
	plain     bool   // its type has no method that could encode it
}

var fieldCache sync.Map // reflect.Type to []field

// fieldsOf returns the members of a struct type, sorted by name.
func fieldsOf(t reflect.Type) []field {
	cached, _ := fieldCache.Load(t)
	if fields, ok := cached.([]field); ok {
		return fields
	}
	fields := collectFields(nil, t, nil)
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	fieldCache.Store(t, fields)
	return fields
}

func collectFields(fields []field, t reflect.Type, parent []int) []field {
	for i := range t.NumField() {
		f := t.Field(i)
		index := append(slices.Clip(parent), i)
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct {
			fields = collectFields(fields, f.Type, index)
			continue
		}
		if !f.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			name = f.Name
		}
		omitEmpty, omitZero := strings.Contains(options, "omitempty"), strings.Contains(options, "omitzero")
		optional := omitEmpty || omitZero || f.Tag.Get("canon") == "optional"
		fields = append(fields, field{name, index, optional, omitEmpty, omitZero, string(String(name)) + ":", isPlain(f.Type)})
	}
	return fields
}

func isPlain(t reflect.Type) bool {
	return t.Kind() != reflect.Pointer && t.Kind() != reflect.Interface && reflect.PointerTo(t).NumMethod() == 0
}

// omits reports whether the field is left out of its object when it holds v.
func (f field) omits(v reflect.Value) bool {
	if kind := v.Kind(); f.omitEmpty && (kind == reflect.Slice || kind == reflect.Map) {
		return v.Len() == 0
	}
	return (f.omitEmpty || f.omitZero) && v.IsZero()
}
