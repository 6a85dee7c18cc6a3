// Package xlsxtest packs XML into workbooks, for tests that need what no spreadsheet would write.
package xlsxtest

import (
	"archive/zip"
	"bytes"
	"io"
	"testing"
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	spreadsheet   = ` xmlns="` + schemas + `spreadsheetml/2006/main"`
	relationships = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	relationship  = schemas + "officeDocument/2006/relationships"
)

// Workbook returns a workbook of one sheet, with that XML for its rows and its shared strings.
// Like those that libraries write, it asks to be calculated when it is opened.
func Workbook(t testing.TB, rows, sharedStrings string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, part := range [][2]string{
		{"_rels/.rels", relationships + `<Relationship Id="a" Type="` + relationship + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/_rels/workbook.xml.rels", relationships + `<Relationship Id="a" Type="` + relationship + `/worksheet" Target="worksheets/sheet1.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook` + spreadsheet + ` xmlns:r="` + relationship + `"><sheets><sheet name="S" sheetId="1" r:id="a"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`},
		{"xl/worksheets/sheet1.xml", `<worksheet` + spreadsheet + `><sheetData>` + rows + `</sheetData></worksheet>`},
		{"xl/sharedStrings.xml", `<sst` + spreadsheet + `>` + sharedStrings + `</sst>`},
	} {
		w, err := archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(w, part[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}
