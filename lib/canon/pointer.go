package canon

import (
	"strconv"
	"strings"
)

// ParsePointer returns the steps of a JSON Pointer, or false if text does not start with a slash.
func ParsePointer(text string) ([]string, bool) {
	pointer, ok := strings.CutPrefix(text, "/")
	if !ok {
		return nil, false
	}
	steps := strings.Split(pointer, "/")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps, true
}

// At returns the part of v that the steps lead to, or nil. A step is a member's name or an element's position.
func (v Value) At(steps ...string) Value {
	for _, step := range steps {
		v = v.child(step)
	}
	return v
}

func (v Value) child(step string) Value {
	if v.Kind() != Array {
		return v.Get(step)
	}
	if index, err := strconv.Atoi(step); err == nil {
		for i, element := range v.Elements() {
			if i == index {
				return element
			}
		}
	}
	return nil
}
