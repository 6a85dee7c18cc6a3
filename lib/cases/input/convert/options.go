// Package convert makes a dataset of any table of records: JSONL, a JSON or YAML list,
// CSV, TSV, Parquet or a workbook. The user says what the columns mean, and no value is changed or lost.
package convert

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// DefaultTaskType is the task_type of converted cases unless another is given.
const DefaultTaskType = "generation"

// Mapping says which part of a record becomes which part of a case. Each part is the name
// of a column or a JSON Pointer into the record; several make an object.
type Mapping struct {
	Input, Expected, Context []string
	Tags                     []string
	ID, Group                string
	TagsSeparator            string   // splits a string of tags
	FileTag                  bool     // each case is also tagged with the name of its file
	JSON                     []string // columns whose strings hold JSON
	TaskType                 string
}

// Locate returns where in a converted case a column's value lies, as a JSON Pointer if
// the mapping gave it a place of its own, and otherwise unchanged.
func (m Mapping) Locate(column string) string {
	for pointer, columns := range map[string][]string{
		"/input": m.Input, "/expected": m.Expected, "/context": m.Context, "/source_id": {m.ID}, "/case_group": {m.Group},
	} {
		if column != "" && len(columns) == 1 && columns[0] == column {
			return pointer
		}
	}
	return column
}

// Options say how to read files and what to make of them. Without Mapping.Input the
// file must be a native dataset.
type Options struct {
	Mapping
	Name, Label string
	Records     string   // the member of a JSON or YAML document that holds the list
	Unnest      []string // lists, one inside the other, whose elements become the records

	Sheet      string   // of a workbook; "" for the first
	Columns    []string // of CSV or a sheet without a header, or in place of the one on HeaderLine
	Delimiter  byte     // of CSV; 0 to find it
	HeaderLine int      // of CSV or a sheet, from 1; 0 to find it
	Quotes     bool     // quotes in CSV enclose cells, even where the rows suggest otherwise
	NoQuotes   bool     // quotes in CSV are ordinary characters

	Read input.Options
}

// ParseEncoding finds a text encoding by any of its usual names. UTF-8 and "" give nil.
func ParseEncoding(name string) (encoding.Encoding, error) {
	switch name = strings.ReplaceAll(strings.ToLower(name), "latin-", "latin"); name {
	case "", "utf-8", "utf8", "utf-8-sig":
		return nil, nil //nolint:nilnil // UTF-8 needs no decoding
	case "cp437":
		return charmap.CodePage437, nil
	case "cp850":
		return charmap.CodePage850, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, fault.Usage.Errorf("unknown encoding %q", name).
			WithHint("use a name such as windows-1252, iso-8859-2, macintosh, shift_jis, gb18030 or utf-16le")
	}
	return enc, nil
}

// ParseDelimiter reads one ASCII character, or "tab". The empty name gives 0.
func ParseDelimiter(name string) (byte, error) {
	switch {
	case name == "":
		return 0, nil
	case name == "tab" || name == `\t`:
		return '\t', nil
	case len(name) == 1 && name[0] < utf8.RuneSelf && !strings.ContainsAny(name, "\"\r\n"):
		return name[0], nil
	}
	return 0, fault.Usage.Errorf("%q cannot be a delimiter", name).WithHint("give one ASCII character, or tab")
}
