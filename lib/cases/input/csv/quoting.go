package csv

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// A quotingCheck refuses a file that is valid both with and without quoting, if the rows
// suggest that its quotes are text. Tab-separated files are written either way, and a
// quote that starts a cell would otherwise swallow the rows up to the next quote.
type quotingCheck struct {
	feed.Reader
	table *Table

	settled  bool        // some row shows that the file's writer quotes cells
	merged   *feed.Place // the first row that could as well be several
	enclosed *feed.Place // the first row with a cell in quotes
	bare     *feed.Place // the first row with a quote inside a cell that is not in quotes
	cells    []cell
}

// Next implements feed.Reader. Any row may settle the question, so the error comes last.
func (q *quotingCheck) Next(c *feed.Chunk) error {
	err := q.Reader.Next(c)
	if errors.Is(err, io.EOF) && !q.settled {
		return q.ambiguity()
	}
	for i := 0; err == nil && !q.settled && i < len(c.Records); i++ {
		if bytes.IndexByte(c.Text(i), '"') >= 0 {
			q.examine(c.Text(i), c.Place(i))
		}
	}
	return err
}

func (q *quotingCheck) examine(row []byte, at feed.Place) {
	var err error
	q.cells, err = q.table.cells(q.cells[:0], row)
	if err != nil {
		return // decoding reports it
	}
	first := func(place **feed.Place) {
		if *place == nil {
			*place = new(at)
		}
	}
	lines, fit := q.table.linesWithoutQuoting(row)
	switch {
	case !fit:
		q.settled = true
	case lines >= q.table.suspectLines():
		first(&q.merged)
	case slices.ContainsFunc(q.cells, cell.hasDoubledQuote):
		q.settled = true
	case slices.ContainsFunc(q.cells, func(c cell) bool { return c.quoted }):
		first(&q.enclosed)
	}
	if slices.ContainsFunc(q.cells, cell.hasBareQuote) {
		first(&q.bare)
	}
}

// ambiguity returns io.EOF if there is none.
func (q *quotingCheck) ambiguity() error {
	switch {
	case q.merged != nil:
		return q.merged.Blame(nil, fault.Invalid.Errorf("a quote here opens a cell of several lines, but each of those lines is also a whole row").
			WithHint("give --quotes to read them as one row, or --no-quotes to read each line as a row and keep its quotes"))
	case q.enclosed != nil && q.bare != nil:
		return q.enclosed.Blame(nil, fault.Invalid.Errorf("a cell here is in quotes, but on line %d a quote is an ordinary character", q.bare.Line).
			WithHint("give --quotes to drop the quotes around a cell, or --no-quotes to keep them"))
	}
	return io.EOF
}

// linesWithoutQuoting counts the rows that row would be if quotes were ordinary
// characters, and reports whether each would have the right number of cells.
func (t *Table) linesWithoutQuoting(row []byte) (lines int, fit bool) {
	for line := range bytes.SplitSeq(row, []byte{t.newline}) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !t.fits(bytes.Count(line, []byte{t.delimiter}) + 1) {
			return 0, false
		}
		lines++
	}
	return lines, true
}

// suspectLines is how many rows a quote must join to be in doubt. With commas and
// semicolons quoting is the standard, so only a whole row inside a cell counts.
func (t *Table) suspectLines() int {
	if t.quotingIsStandard() {
		return 3
	}
	return 2
}

func (d dialect) quotingIsStandard() bool { return d.delimiter == ',' || d.delimiter == ';' }

// quotingInDoubt reports whether the options and the header leave it open if quotes enclose cells.
func (t *Table) quotingInDoubt(o Options) bool {
	if o.Quotes || o.NoQuotes || bytes.HasPrefix(t.header, []byte(`"`)) {
		return false
	}
	return len(t.members) > 1 || !t.quotingIsStandard() // any line is a whole row of one column
}

func (c cell) hasDoubledQuote() bool { return c.quoted && bytes.IndexByte(c.inside(), '"') >= 0 }

func (c cell) hasBareQuote() bool { return !c.quoted && bytes.IndexByte(c.text, '"') >= 0 }
