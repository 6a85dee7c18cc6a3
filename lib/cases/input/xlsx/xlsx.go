// Package xlsx reads one sheet of an Excel workbook, each cell as the spreadsheet shows it.
package xlsx

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// A Sheet gives the rows of one sheet.
type Sheet struct {
	Name   string
	Others []string // the workbook's other visible sheets

	file   string
	rows   *excelize.Rows
	layout layout
	row    int    // the number of the last one read
	open   []span // the merged ranges that reach below it
}

// Open opens the sheet of that name, in any letter case, or for "" the first that is not hidden.
func Open(f *input.File, name string) (_ *Sheet, err error) {
	whole, err := f.Whole()
	if err != nil {
		return nil, err
	}
	s := &Sheet{file: f.Name}
	defer s.explain(&err)
	archive, err := openArchive(whole)
	if err != nil {
		return nil, err
	}
	book, err := excelize.OpenReader(io.NewSectionReader(whole, 0, whole.Size()), excelize.Options{
		UnzipSizeLimit: MaxUnpackedBytes,
		// All stays in memory, so nothing needs closing. The library ignores failed writes to its temporary files.
		UnzipXMLSizeLimit: MaxUnpackedBytes,
		// These formats have no look of their own, but follow the settings of the reader's computer.
		ShortDatePattern: "yyyy-mm-dd", CultureInfo: excelize.CultureNameEnUS,
	})
	if err != nil {
		return nil, err
	}
	index, err := s.choose(book, name)
	if err != nil {
		return nil, err
	}
	sizes, err := sharedStringSizes(book, s.Name)
	if err != nil {
		return nil, err
	}
	part, err := archive.openSheet(book.WorkBook.Sheets.Sheet[index].ID)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	v := surveyor{rowLimit: f.RecordBytes(), stringSizes: sizes, formats: numberFormats(book)}
	if calculation := book.WorkBook.CalcPr; calculation != nil && calculation.FullCalcOnLoad != nil {
		v.uncalculated = *calculation.FullCalcOnLoad
	}
	s.layout, err = v.survey(part)
	if err != nil {
		return nil, err
	}
	s.rows, err = book.Rows(s.Name)
	return s, err
}

// choose sets s.Name and s.Others, and returns the sheet's position in the workbook.
func (s *Sheet) choose(book *excelize.File, name string) (int, error) {
	chosen := -1
	for i, sheet := range book.WorkBook.Sheets.Sheet {
		visible := sheet.State == "" || sheet.State == "visible"
		switch {
		case chosen < 0 && (strings.EqualFold(sheet.Name, name) || name == "" && visible):
			chosen, s.Name = i, sheet.Name
		case visible:
			s.Others = append(s.Others, sheet.Name)
		}
	}
	if chosen < 0 {
		return 0, fault.Invalid.Errorf("there is no sheet %q; the sheets are %s", name, input.Names(book.GetSheetList())).
			WithHint("name one with --sheet")
	}
	return chosen, nil
}

func sharedStringSizes(book *excelize.File, sheet string) ([]int, error) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	if _, err := rows.Columns(); err != nil { // before the first row, this only loads the strings
		return nil, err
	}
	sizes := make([]int, len(book.SharedStrings.SI))
	for i, item := range book.SharedStrings.SI {
		if item.T != nil {
			sizes[i] = len(item.T.Val)
		}
		for _, run := range item.R {
			if run.T != nil {
				sizes[i] += len(run.T.Val)
			}
		}
	}
	return sizes, nil
}

// Row returns the next row and its number, or io.EOF. All rows have the same number of cells.
func (s *Sheet) Row() (number int, cells []string, err error) {
	for len(cells) == 0 {
		if s.row == s.layout.rows {
			return 0, nil, io.EOF
		}
		s.row++
		cells, err = s.readRow()
		if err != nil {
			return 0, nil, err
		}
	}
	padded := make([]string, s.layout.columns)
	copy(padded, cells)
	for _, z := range s.layout.zeros[s.row] {
		padded[z.column-1] = z.text
	}
	s.fillMerged(padded)
	return s.row, padded, nil
}

func (s *Sheet) readRow() (cells []string, err error) {
	defer s.explain(&err)
	if !s.rows.Next() {
		return nil, io.ErrUnexpectedEOF
	}
	return s.rows.Columns()
}

// fillMerged gives a cell that is merged over several rows to each of them, as it is shown
// beside each. Rows that have nothing else stay empty.
func (s *Sheet) fillMerged(cells []string) {
	s.open = slices.DeleteFunc(s.open, func(merged span) bool { return merged.bottom < s.row })
	for _, merged := range s.open {
		cells[merged.column-1] = merged.text
	}
	for _, merged := range s.layout.spans[s.row] {
		if merged.column <= len(cells) && len(s.open) < len(cells) { // ranges cannot overlap
			merged.text = cells[merged.column-1]
			s.open = append(s.open, merged)
		}
	}
}

// explain names the file in *err. What has no category yet is the library's or the
// archive's complaint, and so is a panic, which the library has for some malformed files.
func (s *Sheet) explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	switch {
	case *err == nil:
	case fault.KindOf(*err) == fault.Invalid:
		*err = fmt.Errorf("%s: %w", s.file, *err)
	default:
		*err = fault.Invalid.Errorf("%s is truncated, damaged or not a workbook: %v", s.file, *err).WithHint("download or save the file again")
	}
}
