// Package csv reads CSV and TSV as spreadsheets save them, into JSON objects of strings.
// encoding/csv will not do: it rewrites line breaks inside quotes, and cannot hand rows
// to other goroutines unparsed.
package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// headerBytes is how far into a file its header may end.
const headerBytes = 1 << 20

// Options say what is known of a file.
type Options struct {
	Wanted     []string // columns that the user named
	Usual      byte     // the delimiter that the file's name suggests
	Delimiter  byte     // 0 to find it
	HeaderLine int      // from 1; 0 to find it
	NoQuotes   bool
}

// A Table is an open file.
type Table struct {
	input.Reader
	Columns []string // those with a name, in the file's order
	Remarks []string // on text that is passed over, for the user to confirm

	dialect
	headerLine int
	header     []byte
	least      int      // cells in a row: up to the last column with a name
	members    []column // sorted by name
}

type column struct {
	name    string
	prefix  []byte // `"name":`
	index   int
	unnamed bool // left out where it is empty
}

// Open finds the delimiter and the header.
func Open(f *input.File, o Options) (*Table, error) {
	head := f.Peek(headerBytes)
	if err := f.Err(); err != nil {
		return nil, err
	}
	h := findHeader(head, len(head) < headerBytes, o)
	if h.names == nil {
		return nil, noHeader(f, o)
	}
	if err := canon.CheckUTF8(head[:h.end]); err != nil {
		return nil, f.Origin().Blame(head, err)
	}
	t := &Table{dialect: h.dialect, header: bytes.Clone(h.text), headerLine: h.line}
	if err := t.setColumns(h.names); err != nil {
		return nil, &input.Error{Place: input.Place{File: f.Name, Line: h.line, Column: 1}, Err: err}
	}
	if h.titles > 0 && o.HeaderLine == 0 {
		t.Remarks = append(t.Remarks, fmt.Sprintf("the header is on line %d, and the text above it is left out; --header-line settles this", h.line))
	}
	if h.spaced {
		t.Remarks = append(t.Remarks, "the space after each delimiter is left out; --delimiter keeps it")
	}
	skip := h.end
	rows := f.Split(func(data []byte, last bool) (consumed, start, end int, err error) {
		if skip > 0 {
			consumed = min(skip, len(data))
			skip -= consumed
			return consumed, 0, 0, nil
		}
		row, length := t.row(data, last)
		if t.empty(row) {
			return length, 0, 0, nil
		}
		return length, 0, len(row), nil
	})
	rows.Decode, rows.SizeHint = t.decode, "look for a quote that is never closed; "+rows.SizeHint
	t.Reader = rows
	return t, nil
}

func noHeader(f *input.File, o Options) error {
	if o.HeaderLine > 0 {
		return fault.Invalid.Errorf("%s has no row of column names on line %d", f.Name, o.HeaderLine)
	}
	return fault.Invalid.Errorf("%s has no row of column names in its first %d bytes", f.Name, headerBytes).
		WithHint("look for a stray quote in the header, or name the format with --input-format")
}

func (t *Table) setColumns(names []string) error {
	for i, name := range names {
		c := column{name: name, index: i, unnamed: name == ""}
		if c.unnamed {
			c.name = fmt.Sprintf("column_%d", i+1)
		} else {
			t.Columns, t.least = append(t.Columns, name), i+1
		}
		c.prefix = append(canon.String(c.name), ':')
		t.members = append(t.members, c)
	}
	slices.SortStableFunc(t.members, func(a, b column) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(t.members); i++ {
		if a, b := t.members[i-1], t.members[i]; a.name == b.name {
			return fault.Invalid.Errorf("the header names both column %d and column %d %.60q", a.index+1, b.index+1, a.name).
				WithHint("rename one of them")
		}
	}
	return nil
}

func (t *Table) decode(dst, row []byte) ([]byte, error) {
	if err := canon.CheckUTF8(row); err != nil {
		return dst, err
	}
	if len(t.members) > 1 && bytes.Equal(bytes.TrimPrefix(row, []byte("\ufeff")), t.header) {
		return dst, fault.Invalid.Errorf("the header is repeated").WithHint("remove this line; to join files, name them all in one command")
	}
	cells, err := t.cells(make([]cell, 0, 32), row)
	if err != nil {
		return dst, err
	}
	if len(cells) < t.least || len(cells) > len(t.members) {
		return dst, fault.Invalid.Errorf("the row has %d cells, but the header on line %d has %d", len(cells), t.headerLine, len(t.members)).
			WithHint("put quotes around a cell that holds %v or a line break; --delimiter and --header-line settle how the file is read", t.dialect)
	}
	dst = append(dst, '{')
	for _, c := range t.members {
		if !c.unnamed || c.index < len(cells) && len(cells[c.index].inside()) > 0 {
			dst = cells[c.index].appendJSON(append(canon.AppendComma(dst), c.prefix...))
		}
	}
	return append(dst, '}'), nil
}
