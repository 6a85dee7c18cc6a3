package tool

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// tableView is --table: a column for each field, in order of first appearance.
type tableView struct {
	width   int    // of the terminal; 0 for none
	first   []byte // the first line
	columns []string
	rows    [][]string
}

func (v *tableView) add(line []byte) {
	if len(v.rows) == 0 {
		v.first = bytes.Clone(line)
	}
	var row []string
	for _, m := range members(line) {
		column := slices.Index(v.columns, m.name)
		if column < 0 {
			column = len(v.columns)
			v.columns = append(v.columns, m.name)
		}
		row = append(row, make([]string, max(0, column+1-len(row)))...)
		row[column] = cell(m.value)
	}
	v.rows = append(v.rows, row)
}

// drain writes the table and starts a new one. A lone row that the terminal would fold is written downwards.
func (v *tableView) drain(w io.Writer) error {
	if len(v.rows) == 0 {
		return nil
	}
	defer func() { *v = tableView{width: v.width} }()
	if len(v.rows) == 1 && v.width > 0 && v.loneRowWidth() > v.width {
		return align(w, 2, downwards(nil, "", v.first))
	}
	header := make([]string, len(v.columns))
	for i, name := range v.columns {
		header[i] = strings.ToUpper(name)
	}
	return align(w, len(header), slices.Concat([][]string{header}, v.rows))
}

func (v *tableView) loneRowWidth() int {
	width := -columnGap
	for i, text := range v.rows[0] {
		width += max(utf8.RuneCountInString(text), len(v.columns[i])) + columnGap
	}
	return width
}

// downwards appends a row for each member, and reaches into objects, under the name that --field takes.
func downwards(rows [][]string, prefix string, object []byte) [][]string {
	for _, m := range members(object) {
		if len(members(m.value)) > 0 {
			rows = downwards(rows, prefix+m.name+".", m.value)
		} else {
			rows = append(rows, []string{prefix + m.name, cell(m.value)})
		}
	}
	return rows
}

func cell(value json.RawMessage) string {
	if string(value) == "null" {
		return ""
	}
	return unquoted(value)
}

const columnGap = 2

func align(w io.Writer, columns int, rows [][]string) error {
	aligned := tabwriter.NewWriter(w, 0, 0, columnGap, ' ', 0)
	cells := make([]string, columns)
	for _, row := range rows {
		for column := range cells {
			cells[column] = "-"
			if column < len(row) && row[column] != "" {
				cells[column] = Printable(row[column], "")
			}
		}
		if _, err := io.WriteString(aligned, strings.Join(cells, "\t")+"\n"); err != nil {
			return err
		}
	}
	return aligned.Flush()
}
