// Package csv reads CSV and TSV as spreadsheets save them, into JSON objects of strings.
// encoding/csv will not do: it rewrites line breaks inside quotes, and cannot hand rows
// to other goroutines unparsed. The sheets of workbooks follow the same rules for headers and rows.
package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// headerBytes is how far into a file its header may end.
const headerBytes = 1 << 20

// Options say what is known of a file.
type Options struct {
	Wanted     []string // columns that the user named
	Names      []string // of the columns, if there is no header or in place of the one on HeaderLine
	Usual      byte     // the delimiter that the file's name suggests
	Delimiter  byte     // 0 to find it
	HeaderLine int      // from 1; 0 to find it
	Quotes     bool     // quotes enclose cells, even where the rows suggest otherwise
	NoQuotes   bool     // quotes are ordinary characters
}

// A Table is an open file.
type Table struct {
	feed.Reader
	Columns []string // in the file's order, up to the last that has a name or is wanted
	Remarks []string // on text that is passed over, for the user to confirm
	// LaterHeader is the line of a row that has the wanted columns, if the header lacks some; or 0.
	// It may be the true header, below a row of group names, but it may as well be data.
	LaterHeader int

	dialect
	namedBy string // for messages: the header, or the user
	header  []byte
	least   int      // cells in a row: up to the last column with a name
	members []column // sorted by name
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
	t := &Table{dialect: h.dialect, header: bytes.Clone(h.text)}
	if err := t.setHeader(h, o); err != nil {
		return nil, &feed.Error{Place: feed.Place{File: f.Name, Line: h.line, Column: 1}, Err: err}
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
	if t.quotingInDoubt(o) {
		t.Reader = &quotingCheck{Reader: rows, table: t}
	}
	return t, nil
}

func noHeader(f *input.File, o Options) error {
	if o.HeaderLine > 0 {
		return fault.Invalid.Errorf("%s has no row of column names on line %d", f.Name, o.HeaderLine)
	}
	return fault.Invalid.Errorf("%s has no row of column names in its first %d bytes", f.Name, headerBytes).
		WithHint("look for a stray quote in the header, or name the format with --input-format")
}

// NoHeaderHint is for a first row that may be data.
const NoHeaderHint = "if the file has no header, name its columns in order with --columns A,B,C"

// Unnamed returns what a column is called that has no name.
func Unnamed(index int) string { return fmt.Sprintf("column_%d", index+1) }

func (t *Table) setHeader(h heading, o Options) error {
	t.namedBy, t.LaterHeader = fmt.Sprintf("the header on line %d has", h.line), h.laterHeader
	if o.Names != nil {
		h.names, t.namedBy = o.Names, "--columns names"
	}
	if h.titles > 0 && o.HeaderLine == 0 {
		t.Remarks = append(t.Remarks, fmt.Sprintf("the header is on line %d, and the text above it is left out; --header-line settles this", h.line))
	}
	return t.setColumns(h.names, o)
}

func (t *Table) setColumns(names []string, o Options) error {
	listed := 0
	for i, name := range names {
		c := column{name: name, index: i, unnamed: name == ""}
		if c.unnamed {
			c.name = Unnamed(i)
		} else {
			t.least = i + 1
		}
		t.Columns = append(t.Columns, c.name)
		if !c.unnamed || slices.Contains(o.Wanted, c.name) {
			listed = i + 1
		}
		c.prefix = append(canon.String(c.name), ':')
		t.members = append(t.members, c)
	}
	t.Columns = t.Columns[:listed]
	slices.SortStableFunc(t.members, func(a, b column) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(t.members); i++ {
		a, b := t.members[i-1], t.members[i]
		if a.name != b.name {
			continue
		}
		who, hint := "the header", "rename one of them, or replace the header with --header-line and --columns; "+NoHeaderHint
		if o.Names != nil {
			who, hint = "--columns", "rename one of them"
		}
		return fault.Invalid.Errorf("%s names both column %d and column %d %.60q", who, a.index+1, b.index+1, a.name).WithHint("%s", hint)
	}
	return nil
}

// fits reports whether a row may have that many cells.
func (t *Table) fits(cells int) bool { return t.least <= cells && cells <= len(t.members) }

func (t *Table) decode(dst, row []byte) ([]byte, error) {
	if err := canon.CheckUTF8(row); err != nil {
		return dst, err
	}
	if len(t.members) > 1 && bytes.Equal(bytes.TrimPrefix(row, []byte("\ufeff")), t.header) {
		return dst, repeatedHeader()
	}
	cells, err := t.cells(make([]cell, 0, 32), row)
	if err != nil {
		return dst, err
	}
	if !t.fits(len(cells)) {
		return dst, fault.Invalid.Errorf("the row has %d cells, but %s %d", len(cells), t.namedBy, len(t.members)).
			WithHint("put quotes around a cell that holds %v or a line break; --delimiter and --header-line settle how the file is read", t.dialect)
	}
	return t.appendRecord(dst, cells), nil
}

func repeatedHeader() error {
	return fault.Invalid.Errorf("the header is repeated").WithHint("remove this row; to join files, name them all in one command")
}

// appendRecord appends the JSON object of a row that fits.
func (t *Table) appendRecord(dst []byte, cells []cell) []byte {
	dst = append(dst, '{')
	for _, c := range t.members {
		if !c.unnamed || c.index < len(cells) && len(cells[c.index].inside()) > 0 {
			dst = cells[c.index].appendJSON(append(canon.AppendComma(dst), c.prefix...))
		}
	}
	return append(dst, '}')
}
