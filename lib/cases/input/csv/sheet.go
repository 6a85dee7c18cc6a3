package csv

import (
	"errors"
	"io"
	"slices"

	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// A Sheet is a table that is already cut into cells.
type Sheet interface {
	// Row returns the next row and its number from 1, or io.EOF. All rows are equally wide.
	Row() (number int, cells []string, err error)
}

// OpenSheet is Open for a sheet of the named file. Of the options, those on delimiters and quotes mean nothing.
func OpenSheet(file string, sheet Sheet, o Options) (*Table, error) {
	r := &sheetReader{file: file, sheet: sheet}
	h, err := r.findHeader(o)
	if err != nil {
		return nil, err
	}
	if h.names == nil {
		return nil, noSheetHeader(file, o)
	}
	r.table = &Table{Reader: r}
	if err := r.table.setHeader(h, o); err != nil {
		return nil, &feed.Error{Place: feed.Place{File: file, Line: h.line}, Err: err}
	}
	return r.table, nil
}

func noSheetHeader(file string, o Options) error {
	if o.HeaderLine > 0 {
		return fault.Invalid.Errorf("%s has no column names in row %d", file, o.HeaderLine)
	}
	return fault.Invalid.Errorf("%s: the sheet is empty", file).WithHint("name another with --sheet")
}

type sheetRow struct {
	number int
	cells  []cell
}

// A sheetReader makes records of the rows below the header.
type sheetReader struct {
	file   string
	sheet  Sheet
	table  *Table
	header []cell
	ahead  []sheetRow // read in search of the header
	err    error      // comes after the rows before it
}

// read returns the next row that is not empty.
func (r *sheetReader) read() (sheetRow, error) {
	for {
		number, texts, err := r.sheet.Row()
		if err != nil {
			return sheetRow{}, err
		}
		cells := make([]cell, len(texts))
		for i, text := range texts {
			cells[i].text = []byte(text)
		}
		if filled(cells) > 0 {
			return sheetRow{number, cells}, nil
		}
	}
}

// findHeader reads the first rows, and keeps those below the header in r.ahead.
func (r *sheetReader) findHeader(o Options) (heading, error) {
	search := headerSearch{Options: o}
	for number := 0; search.goesOn(number + 1); {
		row, err := r.read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return heading{}, err
		}
		number = row.number
		search.consider(heading{line: number}, row.cells, nil)
		if number >= o.HeaderLine {
			r.ahead = append(r.ahead, row)
		}
	}
	h := search.best
	if o.Names != nil && o.HeaderLine == 0 {
		h = heading{names: o.Names}
		if len(r.ahead) > 0 && hasNames(r.ahead[0].cells, o.Names) {
			h.line = r.ahead[0].number
		}
	}
	for len(r.ahead) > 0 && r.ahead[0].number <= h.line {
		r.header, r.ahead = r.ahead[0].cells, r.ahead[1:]
	}
	return h, nil
}

// Next implements feed.Reader.
func (r *sheetReader) Next(c *feed.Chunk) error {
	c.Reset(r.file)
	c.Generated, c.Canonical = true, true
	for r.err == nil && !c.Full() {
		r.err = r.addRecord(c)
	}
	if len(c.Records) > 0 {
		return nil
	}
	return r.err
}

func (r *sheetReader) addRecord(c *feed.Chunk) (err error) {
	var row sheetRow
	if len(r.ahead) > 0 {
		row, r.ahead = r.ahead[0], r.ahead[1:]
	} else if row, err = r.read(); err != nil {
		return err
	}
	if err := r.check(row.cells); err != nil {
		return &feed.Error{Place: feed.Place{File: r.file, Line: row.number}, Err: err}
	}
	start := len(c.Data)
	c.Data = r.table.appendRecord(c.Data, row.cells)
	c.Records = append(c.Records, feed.Record{Start: start, End: len(c.Data), Line: row.number})
	return nil
}

func (r *sheetReader) check(cells []cell) error {
	if filled(r.header) > 1 && slices.EqualFunc(cells, r.header, func(a, b cell) bool { return string(a.text) == string(b.text) }) {
		return repeatedHeader()
	}
	if named := len(r.table.members); len(cells) < r.table.least || len(cells) > named && filled(cells[named:]) > 0 {
		return fault.Invalid.Errorf("the sheet has %d columns, but --columns names %d", len(cells), named)
	}
	return nil
}
