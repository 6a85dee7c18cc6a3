package convert

import (
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
)

// maxRoute is how many levels down a misplaced column is looked for.
const maxRoute = 5

// A route leads from a record to an object inside it, for a hint on how to get there.
type route struct {
	steps  []string // the columns to unnest
	lists  bool     // some of them are lists
	opens  bool     // the first is a list, which --records can name in a document
	object canon.Value
}

// findRoute looks below columns for an object that has a member with this name.
func findRoute(columns []canon.Member, name string, depth int) (r route, found bool) {
	for _, column := range columns {
		object, isList := column.Value, column.Value.Kind() == canon.Array
		if isList {
			object = object.At("0")
		}
		members := object.AppendMembers(nil)
		if slices.ContainsFunc(members, func(m canon.Member) bool { return csv.Alike(string(m.Name), name) }) {
			r, found = route{object: object}, true
		} else if depth < maxRoute {
			r, found = findRoute(members, name, depth+1)
		}
		if !found {
			continue
		}
		step := string(column.Name)
		if keyed := len(r.steps) == 0 && len(columns) > 1 && sameMembers(columns); keyed {
			step, r.lists = everyMember, true
		}
		r.steps, r.lists, r.opens = append([]string{step}, r.steps...), r.lists || isList, isList
		return r, true
	}
	return r, false
}

// flags returns the words that make records of the route's objects.
func (r route) flags(document bool) (words []string) {
	for i, step := range r.steps {
		flag := "--unnest"
		if i == 0 && r.opens && document {
			flag = "--records"
		}
		words = append(words, flag, step)
	}
	return words
}

// sameMembers reports whether every column is an object with the same names as the first.
func sameMembers(columns []canon.Member) bool {
	names := input.MemberNames(columns[0].Value)
	return len(names) > 0 && !slices.ContainsFunc(columns, func(m canon.Member) bool { return !slices.Equal(input.MemberNames(m.Value), names) })
}

// byColumns reports whether a record looks like a whole table, column by column: lists
// of one length, or objects whose names are row numbers.
func byColumns(columns []canon.Member) bool {
	length := func(list canon.Value) (n int) {
		for range list.Elements() {
			n++
		}
		return n
	}
	if len(columns) == 0 {
		return false
	}
	if rows := length(columns[0].Value); rows > 1 && len(columns) > 1 {
		return !slices.ContainsFunc(columns, func(m canon.Member) bool { return length(m.Value) != rows })
	}
	return sameMembers(columns) && strings.Trim(strings.Join(input.MemberNames(columns[0].Value), ""), "0123456789") == ""
}
