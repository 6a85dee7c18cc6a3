package xlsx

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

const (
	// maxCells bounds rows times columns: every row is as wide as the widest, however little it holds.
	maxCells = 50_000_000
	// maxDepth is far more than the format needs.
	maxDepth = 64
	// maxRowElements allows each of Excel's 16,384 columns several runs of formatted text.
	maxRowElements = 250_000
)

// A layout is what must be known of a sheet before its first row.
type layout struct {
	rows, columns int            // up to the last that holds something
	spans         map[int][]span // by their top row
	zeros         map[int][]zero // by row
}

// A span is the first column of a range that is merged over several rows.
type span struct {
	column, bottom int
	text           string
}

// A zero is a cell whose format has a section for that number, and the text that this gives.
type zero struct {
	column int
	text   string
}

// A surveyor reads a sheet's XML before the library does. The library's reader of rows
// takes malformed XML for the end of the sheet, and a cell that it cannot read for an empty one.
type surveyor struct {
	rowLimit     int                   // on the bytes of a row's text
	stringSizes  []int                 // of the shared strings
	formats      map[int]*numberFormat // by style
	uncalculated bool                  // the workbook asks for its formulas to be calculated when it is opened

	layout
	row, column           int // where the survey is
	rowBytes, rowElements int
	pastRows              bool
	cell                  cell
	zeroTexts             map[string]string // by section of a format
	path                  []string          // the open elements
}

// A cell is what the XML says of one.
type cell struct {
	kind, style                   string
	value                         []byte
	hasValue, hasFormula, hasText bool
}

func (v *surveyor) survey(sheet io.Reader) (layout, error) {
	v.spans, v.zeros, v.zeroTexts = map[int][]span{}, map[int][]zero{}, map[string]string{}
	for decoder := xml.NewDecoder(sheet); ; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = v.start(token)
		case xml.CharData:
			v.text(token)
		case xml.EndElement:
			err = v.end(token.Name.Local)
		}
		if errors.Is(err, io.EOF) {
			return v.layout, nil
		}
		if _, malformed := errors.AsType[*xml.SyntaxError](err); malformed { // its message may quote a cell
			return layout{}, fmt.Errorf("the sheet's XML is malformed at row %d", v.row)
		}
		if err != nil {
			return layout{}, err
		}
	}
}

// parent returns the name of the innermost open element.
func (v *surveyor) parent() string {
	if len(v.path) == 0 {
		return ""
	}
	return v.path[len(v.path)-1]
}

func (v *surveyor) start(element xml.StartElement) error {
	parent := v.parent()
	v.path = append(v.path, element.Name.Local)
	if len(v.path) > maxDepth {
		return errors.New("the sheet's XML nests too deep")
	}
	v.rowElements++
	if v.rowElements > maxRowElements && !v.pastRows {
		return fault.Invalid.Errorf("row %d takes more than the limit of %d XML elements", v.row, maxRowElements).WithHint(saveAsCSV)
	}
	switch name := element.Name.Local; {
	case parent == "sheetData" && name == "row":
		return v.startRow(attribute(element, "r"))
	case parent == "row" && name == "c":
		v.cell = cell{kind: attribute(element, "t"), style: attribute(element, "s"), value: v.cell.value[:0]}
		return v.startCell(attribute(element, "r"))
	case !v.pastRows && (name == "row" || name == "c"):
		return fmt.Errorf("a row or cell is out of place after row %d", v.row)
	case parent == "c" && name == "v":
		v.cell.hasValue = true
	case parent == "c" && name == "f":
		v.cell.hasFormula = true
	case parent == "mergeCells" && name == "mergeCell":
		return v.noteMerge(attribute(element, "ref"))
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (v *surveyor) startRow(number string) (err error) {
	row := v.row + 1
	if number != "" {
		row, err = strconv.Atoi(number)
	}
	if err != nil || row <= v.row || row > excelize.TotalRows {
		return fmt.Errorf("the row after row %d has no later number", v.row)
	}
	v.row, v.column, v.rowBytes, v.rowElements = row, 0, 0, 0
	return nil
}

func (v *surveyor) startCell(name string) (err error) {
	column := v.column + 1
	if name != "" {
		column, _, err = excelize.CellNameToCoordinates(name)
	}
	if err != nil || column <= v.column || column > excelize.MaxColumns {
		return fmt.Errorf("the cells of row %d are out of order", v.row)
	}
	v.column = column
	return nil
}

func (v *surveyor) text(text []byte) {
	switch v.parent() {
	case "v":
		v.cell.value = append(v.cell.value, text...)
	case "t":
		v.cell.hasText = true
		v.rowBytes += len(text)
	}
}

func (v *surveyor) end(name string) error {
	v.path = v.path[:len(v.path)-1]
	v.pastRows = v.pastRows || name == "sheetData"
	if name != "c" || v.parent() != "row" {
		return nil
	}
	if v.lacksResult() {
		return fault.Invalid.Errorf("the formula in cell %s has not been calculated", v.cellName()).
			WithHint("open the workbook in a spreadsheet program and save it, which stores each formula's result")
	}
	if !v.cell.hasText && len(v.cell.value) == 0 && !v.cell.hasFormula {
		return nil
	}
	size := len(v.cell.value)
	if v.cell.kind == "s" {
		i, err := strconv.Atoi(strings.TrimSpace(string(v.cell.value)))
		if err != nil || i < 0 || i >= len(v.stringSizes) {
			return fmt.Errorf("row %d refers to a string that is missing", v.row)
		}
		size = v.stringSizes[i]
	}
	v.rowBytes += size
	v.rows, v.columns = v.row, max(v.columns, v.column)
	return cmp.Or(v.checkLimits(), v.noteFormat())
}

func (v *surveyor) cellName() string {
	name, _ := excelize.CoordinatesToCellName(v.column, v.row)
	return name
}

// noteFormat deals with a number that the library would show wrongly.
func (v *surveyor) noteFormat() error {
	style, _ := strconv.Atoi(v.cell.style)
	format := v.formats[style]
	if format == nil || v.cell.kind != "" && v.cell.kind != "n" {
		return nil
	}
	if format.hasCondition {
		return fault.Invalid.Errorf("the number format of cell %s has a condition, which is not supported", v.cellName()).
			WithHint("give the cell another format, or save the sheet as CSV")
	}
	number, err := strconv.ParseFloat(string(v.cell.value), 64)
	if err != nil || number != 0 {
		return nil //nolint:nilerr // what is no number is shown as it is written
	}
	text, known := v.zeroTexts[*format.zeroSection]
	if !known {
		text, err = formatZero(*format.zeroSection)
		v.zeroTexts[*format.zeroSection] = text
	}
	v.zeros[v.row] = append(v.zeros[v.row], zero{v.column, text})
	return err
}

// lacksResult reports whether the cell is a formula that no spreadsheet has evaluated.
// Libraries that write workbooks store no result for one, or 0.
func (v *surveyor) lacksResult() bool {
	c := &v.cell
	if !c.hasFormula || c.hasText {
		return false
	}
	return !c.hasValue || len(c.value) == 0 && c.kind != "str" || v.uncalculated && string(c.value) == "0"
}

func (v *surveyor) checkLimits() error {
	switch {
	case v.rowBytes > v.rowLimit:
		return fmt.Errorf("row %d: %w", v.row, feed.TooLarge("record", v.rowLimit))
	case v.rows*v.columns > maxCells:
		return fault.Invalid.Errorf("the sheet spans %d rows and %d columns, more than the limit of %d cells", v.rows, v.columns, maxCells).
			WithHint("delete what lies beside or below the table")
	}
	return nil
}

func (v *surveyor) noteMerge(reference string) error {
	first, last, isRange := strings.Cut(reference, ":")
	if !isRange {
		return nil
	}
	column, top, firstErr := excelize.CellNameToCoordinates(first)
	_, bottom, lastErr := excelize.CellNameToCoordinates(last)
	if err := errors.Join(firstErr, lastErr); err != nil {
		return err
	}
	if bottom > top {
		v.spans[top] = append(v.spans[top], span{column: column, bottom: bottom})
	}
	return nil
}
