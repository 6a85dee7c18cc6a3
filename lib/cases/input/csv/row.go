package csv

import (
	"bytes"
	"fmt"

	"bobr/lib/canon"
)

// dialect is how a file spells its rows.
type dialect struct {
	delimiter byte
	newline   byte // '\n', which may follow '\r'; or '\r' alone
	noQuotes  bool // quotes are ordinary characters
	spaced    bool // a space after a delimiter belongs to it
}

// A cell is the text of one field as written, with its quotes if it has them.
type cell struct {
	text   []byte
	quoted bool
	spaced bool // its delimiter came with a space
}

func (c cell) inside() []byte {
	if c.quoted {
		return c.text[1 : len(c.text)-1]
	}
	return c.text
}

func (c cell) String() string {
	if c.quoted {
		return string(bytes.ReplaceAll(c.inside(), []byte(`""`), []byte(`"`)))
	}
	return string(c.text)
}

func (c cell) blank() bool { return len(bytes.TrimSpace(c.inside())) == 0 }

// appendJSON appends the cell as a JSON string.
func (c cell) appendJSON(dst []byte) []byte {
	dst, text := append(dst, '"'), c.inside()
	for c.quoted {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			break
		}
		dst, text = canon.AppendEscaped(dst, text[:i+1]), text[i+2:]
	}
	return append(canon.AppendEscaped(dst, text), '"')
}

// quotedEnd returns the offset after the quote that closes the one at i, or -1.
func quotedEnd(data []byte, i int) int {
	for i++; ; i++ {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		if i == len(data) || data[i] != '"' {
			return i
		}
	}
}

// row returns the row that starts data, and its length with its line end: 0 if it may go on.
func (d dialect) row(data []byte, last bool) (row []byte, length int) {
	end := -1 // of the line that holds i
	for i := 0; i >= 0; {
		if end < i {
			end = bytes.IndexByte(data[i:], d.newline)
			if end >= 0 {
				end += i
			} else {
				end = len(data)
			}
		}
		quote := bytes.IndexByte(data[i:end], '"')
		switch i += quote; {
		case (quote < 0 || d.noQuotes) && end < len(data):
			return bytes.TrimRight(data[:end], "\r"), end + 1
		case quote < 0 || d.noQuotes:
			i = -1
		case i == 0 || data[i-1] == d.delimiter || d.spaced && i > 1 && data[i-1] == ' ' && data[i-2] == d.delimiter:
			i = quotedEnd(data, i)
		default:
			i++
		}
	}
	if !last {
		return nil, 0
	}
	return bytes.TrimRight(data, "\r"), len(data)
}

const quoteHint = `put the cell in quotes and double each quote inside it; if quotes are ordinary characters in this file, give --no-quotes`

// cells appends the cells of a row to dst.
func (d dialect) cells(dst []cell, row []byte) ([]cell, error) {
	for start := 0; ; {
		spaced := d.spaced && start > 0 && start < len(row) && row[start] == ' '
		if spaced {
			start++
		}
		end, quoted := len(row), !d.noQuotes && start < len(row) && row[start] == '"'
		if quoted {
			end = quotedEnd(row, start)
			if end < 0 {
				return dst, &canon.Error{Offset: start, Reason: "this quote is never closed", Hint: quoteHint}
			}
			if end < len(row) && row[end] != d.delimiter {
				return dst, &canon.Error{Offset: end, Reason: "a stray quote: text follows the quote that closes a cell", Hint: quoteHint}
			}
		} else if n := bytes.IndexByte(row[start:], d.delimiter); n >= 0 {
			end = start + n
		}
		// Tab-separated files commonly leave quotes inside a cell as they are.
		if !quoted && !d.noQuotes && d.delimiter != '\t' {
			if n := bytes.IndexByte(row[start:end], '"'); n >= 0 {
				return dst, &canon.Error{Offset: start + n, Reason: "a stray quote inside a cell that does not start with one", Hint: quoteHint}
			}
		}
		dst = append(dst, cell{row[start:end], quoted, spaced})
		if end == len(row) {
			return dst, nil
		}
		start = end + 1
	}
}

// empty reports whether a row has only blank cells, as spreadsheets write between and
// after their data. A lone quoted cell is a value, though: that is how an empty one is written.
func (d dialect) empty(row []byte) bool {
	for _, c := range row {
		if c != d.delimiter && c != '"' && c != ' ' && c != '\t' {
			return false
		}
	}
	cells, err := d.cells(nil, row)
	return err == nil && filled(cells) == 0 && (len(cells) > 1 || !cells[0].quoted)
}

func filled(cells []cell) (n int) {
	for _, c := range cells {
		if !c.blank() {
			n++
		}
	}
	return n
}

func (d dialect) String() string {
	if d.delimiter == '\t' {
		return "tab"
	}
	return fmt.Sprintf("%q", d.delimiter)
}
