package convert

import (
	"fmt"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/fault"
)

// Usual names of columns, the likeliest first.
const (
	inputNames    = "input question prompt problem query instruction text sentence ctx vars"
	expectedNames = "expected answer target output label solution reference response code"
)

// needsInputOf is needsInput for a first record or a whole document, inside which the
// real records may lie.
func (m Mapping) needsInputOf(file string, sample canon.Value, document bool) error {
	columns, lists := input.MemberNames(sample), input.Lists(sample)
	wrapper := document && len(lists) > 0
	if wrapper || likeliest(columns, inputNames) == "" {
		for name := range strings.FieldsSeq(inputNames) {
			if r, found := findRoute(sample.AppendMembers(nil), name, 1); found && r.lists {
				return m.needsInput(file, r.flags(document), input.MemberNames(r.object), "")
			}
		}
	}
	if wrapper {
		list := slices.MaxFunc(lists[:min(len(lists), maxListed)], func(a, b string) int { return len(sample.Get(a)) - len(sample.Get(b)) })
		return m.needsInput(file, []string{"--records", list}, input.MemberNames(sample.At(list, "0")), "")
	}
	return m.needsInput(file, nil, columns, "")
}

// needsInput lists a file's columns, and adds the likeliest of them to the flags that the
// command lacks. It names no program, since several take these flags.
func (m Mapping) needsInput(file string, flags, columns []string, headerless string) error {
	err := fault.Invalid.Errorf("%s is not a native dataset, so --input must say which column is the input", file)
	if len(columns) == 0 {
		return err
	}
	in := likeliest(columns, inputNames)
	if in == "" {
		in = columns[max(0, slices.IndexFunc(columns, func(name string) bool { return name != csv.Unnamed(0) }))]
	}
	flags = append(flags, "--input", in)
	if out := likeliest(columns, expectedNames); out != "" && out != in && len(m.Expected) == 0 {
		flags = append(flags, "--expected", out)
	}
	return fault.Invalid.Errorf("%w; the columns are %s", err, input.Names(columns)).WithHint("%stry adding %s", headerless, shellWords(flags))
}

// likeliest returns the column that is, or else contains, the earliest of the words.
func likeliest(columns []string, words string) string {
	for _, matches := range []func(name, word string) bool{strings.EqualFold, containsWord} {
		for word := range strings.FieldsSeq(words) {
			if i := slices.IndexFunc(columns, func(name string) bool { return matches(strings.ToLower(name), word) }); i >= 0 {
				return columns[i]
			}
		}
	}
	return ""
}

func containsWord(name, word string) bool {
	return strings.Contains(strings.ReplaceAll(name, "context", ""), word) // which is no "text"
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellQuote(word)
	}
	return strings.Join(quoted, " ")
}

func shellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(word, "'", `'\''`))
}
