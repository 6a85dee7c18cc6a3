package xlsx

import (
	"errors"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A numberFormat is what the library gets wrong about one. It applies the first section of
// "Yes";;"No" to zero, and the first of [=1]"Yes";[=0]"No" to any number that is not negative.
type numberFormat struct {
	hasCondition bool
	zeroSection  *string
}

// numberFormats returns the formats that need care, by the number of each style that has one.
func numberFormats(book *excelize.File) map[int]*numberFormat {
	if book.Styles.NumFmts == nil || book.Styles.CellXfs == nil {
		return nil
	}
	literal := regexp.MustCompile(`"[^"]*"|[\\_*].`)
	byID := map[int]*numberFormat{}
	for _, custom := range book.Styles.NumFmts.NumFmt {
		code := custom.FormatCode
		syntax := literal.ReplaceAllStringFunc(code, func(text string) string { return strings.Repeat(" ", len(text)) })
		format := numberFormat{hasCondition: strings.Contains(syntax, "[<") || strings.Contains(syntax, "[>") || strings.Contains(syntax, "[=")}
		if sections := strings.Split(syntax, ";"); len(sections) > 2 && !strings.Contains(sections[2], "@") {
			start := len(sections[0]) + len(sections[1]) + len(";;")
			format.zeroSection = new(code[start : start+len(sections[2])])
		}
		if format != (numberFormat{}) {
			byID[custom.NumFmtID] = &format
		}
	}
	byStyle := map[int]*numberFormat{}
	for i, style := range book.Styles.CellXfs.Xf {
		if style.NumFmtID != nil && byID[*style.NumFmtID] != nil {
			byStyle[i] = byID[*style.NumFmtID]
		}
	}
	return byStyle
}

// formatZero has the library format zero by one section alone, in a workbook made for that.
func formatZero(section string) (string, error) {
	if section == "" {
		return "", nil
	}
	const sheet, cell = "Sheet1", "A1"
	book := excelize.NewFile()
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &section})
	if err != nil {
		return "", err
	}
	if err := errors.Join(book.SetCellInt(sheet, cell, 0), book.SetCellStyle(sheet, cell, cell, style)); err != nil {
		return "", err
	}
	return book.GetCellValue(sheet, cell)
}
