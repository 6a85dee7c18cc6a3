package report

import (
	"bytes"
	"fmt"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/fault"
)

// field is the part of a case that --by or --cluster names.
type field struct {
	name    string
	path    []string // the name as a pointer, or split at its dots
	found   bool     // in some case
	choices []string // the names that the first case offers
}

func newField(name string) *field {
	path, isPointer := canon.ParsePointer(name)
	if !isPointer {
		path = strings.Split(name, ".")
	}
	return &field{name: name, path: path}
}

// of returns the field's value in a case, or nil if that is absent or null.
func (f *field) of(c *dataset.Case) canon.Value {
	if f.choices == nil {
		f.choices = fieldNames(c)
	}
	value := f.find(c)
	if value == nil {
		return nil
	}
	f.found = true
	if value.Kind() == canon.Null {
		return nil
	}
	return value
}

// columnHolders are the parts of a case to which importing sends a record's columns.
func columnHolders(c *dataset.Case) [4]canon.Value {
	return [...]canon.Value{c.Metadata, c.Input, c.Context, c.Expected}
}

func (f *field) find(c *dataset.Case) canon.Value {
	switch {
	case f.name == "tag" && c.Tags != nil:
		return c.Tags
	case f.name == "group" && c.Group.Kind() == canon.Text:
		return c.Group
	}
	if value := c.Metadata.Get(f.name); value != nil {
		return value
	}
	if value := c.Source.At(f.path...); value != nil {
		return value
	}
	for _, holder := range columnHolders(c) {
		if value := holder.Get(f.name); value != nil {
			return value
		}
		if value := holder.At(f.path...); value != nil {
			return value
		}
	}
	for _, holder := range columnHolders(c) {
		for name, value := range holder.Members() {
			if bytes.EqualFold(name, []byte(f.name)) {
				return value
			}
		}
	}
	return nil
}

func fieldNames(c *dataset.Case) (names []string) {
	const most = 20
	if c.Tags != nil {
		names = append(names, "tag")
	}
	if c.Group.Kind() == canon.Text {
		names = append(names, "group")
	}
	for _, holder := range columnHolders(c) {
		for name := range holder.Members() {
			if len(names) < most {
				names = append(names, fmt.Sprintf("%.40q", name))
			}
		}
	}
	if c.Expected != nil {
		names = append(names, "expected")
	}
	return append(names, "task_type")
}

// check fails if cases were seen and none had the field, which is most likely misspelt.
func (f *field) check(flag string) error {
	if f.found || f.choices == nil {
		return nil
	}
	return fault.Usage.Errorf("%s: no case has the field %q", flag, f.name).WithHint("the first case has %s", strings.Join(f.choices, ", "))
}
