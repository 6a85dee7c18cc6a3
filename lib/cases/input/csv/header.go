package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"bobr/lib/cases/input"
)

const (
	delimiters = ",;\t|"
	// searchRows is how many rows that are not empty may precede the header.
	searchRows = 20
)

// A heading is a row that may be the header.
type heading struct {
	dialect
	text        []byte
	names       []string // trimmed
	filled      int      // how many of them are not empty
	found       int      // how many wanted columns they have
	line        int      // from 1
	titles      int      // rows of text above it
	end         int      // offset of the next row
	laterHeader int      // the line of a later row, no wider, that has all the wanted columns; or 0
}

// findHeader tries each delimiter on the first rows. The columns that the user named
// show which is the header, so nothing is guessed unless they are not there.
func findHeader(head []byte, last bool, o Options) (best heading) {
	candidates, start := candidateDelimiters(head, o)
	if o.Names != nil && o.HeaderLine == 0 {
		return withoutHeader(head, last, candidates, start, o)
	}
	for _, delimiter := range []byte(candidates) {
		d := dialect{delimiter: delimiter, newline: input.Newline(head), noQuotes: o.NoQuotes, spaced: true}
		h := d.heading(head, start, last, o)
		d.spaced = false
		if o.Delimiter != 0 || !h.spacedOut(head, last) {
			h = d.heading(head, start, last, o)
		}
		// An earlier row wins, since a row of data may hold any number of another delimiter.
		if cmp.Or(
			cmp.Compare(h.found, best.found),
			cmp.Compare(h.strength(), best.strength()),
			cmp.Compare(best.line, h.line),
			cmp.Compare(h.filled, best.filled),
		) > 0 {
			best = h
		}
	}
	return best
}

// withoutHeader takes the first delimiter that cuts the first row into as many cells as
// there are names. That row is data, unless it has those very names.
func withoutHeader(head []byte, last bool, candidates string, start int, o Options) heading {
	none := heading{dialect: dialect{delimiter: candidates[0], newline: input.Newline(head), noQuotes: o.NoQuotes}, names: o.Names, line: 1, end: start}
	for _, delimiter := range []byte(candidates) {
		h := none
		h.delimiter = delimiter
		row, length := h.row(head[h.end:], last)
		for ; length > 0 && h.empty(row); row, length = h.row(head[h.end:], last) {
			h.end += length
		}
		cells, err := h.cells(nil, row)
		if err != nil || len(cells) != len(o.Names) {
			continue
		}
		if hasNames(cells, o.Names) {
			h.text, h.end = row, h.end+length
		}
		return h
	}
	return none
}

func hasNames(cells []cell, names []string) bool {
	return slices.EqualFunc(cells, names, func(c cell, name string) bool { return Alike(c.String(), name) })
}

// LooksLikeData reports whether a cell of a header is a number or a sentence.
func LooksLikeData(name string) bool {
	return strings.Trim(name, "+-.0123456789") == "" || strings.HasSuffix(name, "?") || strings.Count(name, " ") >= 4
}

// mayBeTitle reports whether h has one cell of text at most. A row whose last cell is that
// one is rather a header over an index column and one other.
func (h heading) mayBeTitle() bool {
	return h.filled <= 1 && (len(h.names) < 2 || h.names[len(h.names)-1] == "")
}

// strength is 0 for no row, 1 for one that may be a title, and otherwise 2.
func (h heading) strength() int {
	if h.mayBeTitle() {
		return h.filled
	}
	return 2
}

// candidateDelimiters returns the likeliest first, and the length of Excel's "sep=" line.
func candidateDelimiters(head []byte, o Options) (string, int) {
	candidates, start := string(o.Usual)+strings.ReplaceAll(delimiters, string(o.Usual), ""), 0
	if len(head) > 5 && bytes.HasPrefix(head, []byte("sep=")) && (head[5] == '\r' || head[5] == '\n') {
		candidates, start = string(head[4:5]), 5
	}
	if o.Delimiter != 0 {
		candidates = string(o.Delimiter)
	}
	return candidates, start
}

// spacedOut reports whether the header and the row after it have a space after every
// delimiter, as in a table typed by hand. A quote may follow its delimiter directly.
func (h heading) spacedOut(head []byte, last bool) bool {
	next, _ := h.row(head[h.end:], last)
	for _, row := range [][]byte{h.text, next} {
		cells, err := h.cells(nil, row)
		if err != nil || !slices.ContainsFunc(cells, func(c cell) bool { return c.spaced }) ||
			slices.ContainsFunc(cells[1:], func(c cell) bool { return !c.spaced && !c.quoted }) {
			return false
		}
	}
	return true
}

// heading returns the likeliest header among the first rows.
func (d dialect) heading(head []byte, offset int, last bool, o Options) heading {
	search := headerSearch{Options: o}
	for line := 1; search.goesOn(line); {
		row, length := d.row(head[offset:], last)
		if length == 0 {
			break
		}
		end := offset + length
		cells, err := d.cells(nil, row)
		search.consider(heading{dialect: d, text: row, line: line, end: end}, cells, err)
		line, offset = line+bytes.Count(head[offset:end], []byte{d.newline}), end
	}
	return search.best
}

// A headerSearch picks the row on the line that the user named, or else one that is wider
// than all above it. A row of data is never wider than its header, so none can be taken
// for a title and dropped.
type headerSearch struct {
	Options
	best   heading
	widest int // the most cells with text in a row so far
	titles int // the rows with text so far
}

func (s *headerSearch) goesOn(line int) bool { return s.titles <= searchRows || line <= s.HeaderLine }

// consider takes the next row, with the error that cutting it into cells gave.
func (s *headerSearch) consider(h heading, cells []cell, malformed error) {
	h.filled, h.titles = filled(cells), s.titles
	if malformed == nil && h.filled > 0 && (h.line == s.HeaderLine || s.HeaderLine == 0 && h.filled > s.widest) {
		h.name(cells, s.Wanted)
		// A wider row that lacks the wanted columns is a ragged one, not a better header.
		if h.found >= s.best.found && (h.found > 0 || s.best.mayBeTitle()) {
			s.best = h
		}
	} else if malformed == nil && s.best.found < len(s.Wanted) && s.best.laterHeader == 0 {
		h.name(cells, s.Wanted)
		if h.found == len(s.Wanted) {
			s.best.laterHeader = h.line
		}
	}
	s.widest = max(s.widest, h.filled)
	if h.filled > 0 || malformed != nil {
		s.titles++
	}
}

// name sets the names of the columns. One that the user named in another letter case, or
// with other spaces, takes the user's spelling unless that is ambiguous.
func (h *heading) name(cells []cell, wanted []string) {
	for _, c := range cells {
		h.names = append(h.names, strings.TrimSpace(c.String()))
	}
	for _, want := range wanted {
		like := func(name string) bool { return Alike(name, want) && !slices.Contains(wanted, name) }
		first := slices.IndexFunc(h.names, like)
		switch {
		case slices.Contains(h.names, want), h.hasUnnamed(want):
			h.found++
		case first >= 0 && !slices.ContainsFunc(h.names[first+1:], like):
			h.names[first] = want
			h.found++
		}
	}
}

func (h *heading) hasUnnamed(want string) bool {
	for i, name := range h.names {
		if name == "" && Unnamed(i) == want {
			return true
		}
	}
	return false
}

// Alike reports whether two names differ only in letter case and in the amount of space.
func Alike(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), strings.EqualFold)
}
