package export

import (
	"encoding/csv"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/canon"
)

type csvWriter struct {
	out    *csv.Writer
	escape func(string) string
	cells  []string
}

// NewCSV returns a Writer of CSV with a header, in which no cell can act as a formula.
// Escape is applied to the text of each cell.
func NewCSV(w io.Writer, escape func(string) string) Writer {
	c := &csvWriter{out: csv.NewWriter(w), escape: escape}
	for field := range reflect.TypeFor[Row]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("parquet"), ",")
		c.cells = append(c.cells, name)
	}
	_ = c.out.Write(c.cells) // it is only buffered, and Close reports a failure
	return c
}

func (c *csvWriter) Write(row *Row) error {
	fields := reflect.ValueOf(row).Elem()
	for i := range c.cells {
		c.cells[i] = c.format(reflect.Indirect(fields.Field(i)))
	}
	return c.out.Write(c.cells)
}

func (c *csvWriter) format(v reflect.Value) string {
	switch v.Kind() {
	case reflect.String:
		return c.escape(defuse(v.String()))
	case reflect.Int64:
		return strconv.FormatInt(v.Int(), 10)
	case reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.Bool:
		return strconv.FormatBool(v.Bool())
	}
	return ""
}

// defuse puts an apostrophe before text that a spreadsheet could take for a formula, even after
// dropping what is blank or invisible at its start. A negative number is no formula, and stays.
func defuse(text string) string {
	visible := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	first, _ := utf8.DecodeRuneInString(visible)
	if !strings.ContainsRune("=+-@＝＋－＠", first) {
		return text
	}
	if _, notNumber := canon.Parse([]byte(text)); notNumber == nil {
		return text
	}
	return "'" + text
}

func (c *csvWriter) Close() error {
	c.out.Flush()
	return c.out.Error()
}
