package xlsx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/input/xlsx"
	"bobr/lib/cases/input/xlsx/xlsxtest"
	"bobr/lib/fault"
)

// read returns each record after the number of its row.
func read(t testing.TB, data []byte, name string, o csv.Options) (string, error) {
	t.Helper()
	f, err := input.Open("-", input.Options{Stdin: bytes.NewReader(data), RecordBytes: 1 << 10})
	if err != nil {
		return "", err
	}
	defer f.Close()
	sheet, err := xlsx.Open(f, name)
	if err != nil {
		return "", err
	}
	table, err := csv.OpenSheet(f.Name, sheet, o)
	var rows []string
	for c := new(feed.Chunk); err == nil; {
		err = table.Next(c)
		for i, record := range c.Records {
			if again, err := canon.Parse(c.Text(i)); !bytes.Equal(again, c.Text(i)) {
				t.Fatalf("%s is not canonical: %v", c.Text(i), err)
			}
			rows = append(rows, fmt.Sprintf("%d%s", record.Line, c.Text(i)))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(rows, " "), err
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, book *excelize.File) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, book.Write(&file))
	return file.Bytes()
}

// workbook has the rows in its first sheet, from A1.
func workbook(t testing.TB, rows ...[]any) *excelize.File {
	t.Helper()
	book := excelize.NewFile()
	for i := range rows {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &rows[i]))
	}
	return book
}

func TestCellsAreAsTheSpreadsheetShowsThem(t *testing.T) {
	day := time.Date(1931, 2, 3, 16, 5, 0, 0, time.UTC)
	for _, c := range []struct {
		value any
		style excelize.Style
		want  string
	}{
		{"007", excelize.Style{}, "007"},
		{" a\n\"b\" é ", excelize.Style{}, " a\n\"b\" é "},
		{4, excelize.Style{}, "4"},
		{0.30000000000000004, excelize.Style{}, "0.3"},
		{123456789012345, excelize.Style{}, "123456789012345"},
		{true, excelize.Style{}, "TRUE"},
		{7, excelize.Style{CustomNumFmt: new("000")}, "007"},
		{0.125, excelize.Style{NumFmt: 10}, "12.50%"},
		{-1234.5, excelize.Style{NumFmt: 4}, "-1,234.50"},
		{1, excelize.Style{CustomNumFmt: new(`"Yes";;"No"`)}, "Yes"},
		{0, excelize.Style{CustomNumFmt: new(`"Yes";;"No"`)}, "No"},
		{0, excelize.Style{CustomNumFmt: new(`"a;[=b" 0;\;0;0.0" é";@`)}, "0.0 é"},
		{0, excelize.Style{CustomNumFmt: new(`0.00;-0.00;@`)}, "0.00"},
		{"x", excelize.Style{CustomNumFmt: new(`[=1]"Yes";[=0]"No"`)}, "x"},
		{day, excelize.Style{CustomNumFmt: new("dd.mm.yyyy")}, "03.02.1931"},
		{day, excelize.Style{NumFmt: 14}, "1931-02-03"},
		{day, excelize.Style{NumFmt: 22}, "1931-02-03 16:05"},
		{day, excelize.Style{NumFmt: 31}, "1931-02-03"},
	} {
		book := workbook(t, []any{"q"}, []any{c.value})
		style, err := book.NewStyle(&c.style)
		must(t, err, book.SetCellStyle("Sheet1", "A2", "A2", style))
		if got, err := read(t, save(t, book), "", csv.Options{}); got != `2{"q":`+string(canon.String(c.want))+`}` || err != nil {
			t.Errorf("%v: got %s, %v; want %q", c.value, got, err, c.want)
		}
	}
}

func TestAFormatWithAConditionIsRefused(t *testing.T) {
	book := workbook(t, []any{"q"}, []any{0})
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`[=1]"Yes";[=0]"No"`)})
	must(t, err, book.SetCellStyle("Sheet1", "A2", "A2", style))
	if got, err := read(t, save(t, book), "", csv.Options{}); !strings.Contains(fmt.Sprint(err), "the number format of cell A2 has a condition") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRowsFollowTheRulesOfCSV(t *testing.T) {
	type row = []any
	wanted := []string{"q", "a"}
	for name, c := range map[string]struct {
		rows    []row
		options csv.Options
		want    string
	}{
		"short and empty rows": {[]row{{"q", "a"}, {"x"}, {}, {" ", ""}, {nil, "y"}}, csv.Options{}, `2{"a":"","q":"x"} 5{"a":"y","q":""}`},
		"a title":              {[]row{{"Quiz"}, {}, {" Q", "A "}, {"x", "y"}}, csv.Options{Wanted: wanted}, `4{"a":"y","q":"x"}`},
		"an indented table":    {[]row{{}, {nil, "q", "a"}, {nil, "x", "y"}}, csv.Options{Wanted: wanted}, `3{"a":"y","q":"x"}`},
		"a note beside it":     {[]row{{"q", "a"}, {"x", "y"}, {"x", "y", nil, "z"}}, csv.Options{}, `2{"a":"y","q":"x"} 3{"a":"y","column_4":"z","q":"x"}`},
		"a named header row":   {[]row{{"by", "me"}, {"q", "a"}, {"x", "y"}}, csv.Options{HeaderLine: 2}, `3{"a":"y","q":"x"}`},
		"no header":            {[]row{{"x", "y"}}, csv.Options{Names: wanted}, `1{"a":"y","q":"x"}`},
		"the same header":      {[]row{{"Q", "A"}, {"x", "y"}}, csv.Options{Names: wanted}, `2{"a":"y","q":"x"}`},
		"a replaced header":    {[]row{{"b", "c"}, {"x", "y"}}, csv.Options{Names: wanted, HeaderLine: 1}, `2{"a":"y","q":"x"}`},
		"too few names":        {[]row{{"x", "y", "z"}}, csv.Options{Names: wanted}, "row 1: the sheet has 3 columns, but --columns names 2"},
		"too many names":       {[]row{{"x"}}, csv.Options{Names: wanted}, "row 1: the sheet has 1 columns, but --columns names 2"},
		"a repeated name":      {[]row{{"q", "q"}}, csv.Options{}, `row 1: the header names both column 1 and column 2 "q"`},
		"a repeated header":    {[]row{{"q", "a"}, {"x\ny", "y"}, {"q", "a"}}, csv.Options{}, "row 3: the header is repeated"},
		"nothing":              {nil, csv.Options{}, "the sheet is empty"},
		"a long row":           {[]row{{"q"}, {strings.Repeat("x", 1025)}}, csv.Options{}, "row 2: the record is larger than the limit of 1024 bytes"},
	} {
		got, err := read(t, save(t, workbook(t, c.rows...)), "", c.options)
		if err != nil {
			got = strings.TrimPrefix(err.Error(), "stdin: ")
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestACellMergedOverRowsBelongsToEach(t *testing.T) {
	book := workbook(t, []any{"Quiz"}, []any{"topic", "q"}, []any{"sums", "a"}, []any{nil, "b"}, nil, []any{nil, "c"})
	must(t, book.MergeCell("Sheet1", "A1", "B1"), book.MergeCell("Sheet1", "A3", "A5"))
	got, err := read(t, save(t, book), "", csv.Options{Wanted: []string{"q"}})
	if want := `3{"q":"a","topic":"sums"} 4{"q":"b","topic":"sums"} 6{"q":"c","topic":""}`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestTheSheetIsTheFirstVisibleOrTheNamedOne(t *testing.T) {
	book := workbook(t, []any{"q"}, []any{"hidden"})
	for _, name := range []string{"Dev", "Test"} {
		index, err := book.NewSheet(name)
		must(t, err, book.SetSheetCol(name, "A1", &[]any{"q", name}))
		book.SetActiveSheet(index)
	}
	must(t, book.SetSheetVisible("Sheet1", false))
	for name, want := range map[string]string{"": "Dev", "test": "Test", "Sheet1": "hidden"} {
		if got, err := read(t, save(t, book), name, csv.Options{}); got != `2{"q":"`+want+`"}` || err != nil {
			t.Errorf("%q: got %s, %v", name, got, err)
		}
	}
	if _, err := read(t, save(t, book), "Train", csv.Options{}); !strings.HasSuffix(fmt.Sprint(err), `the sheets are "Sheet1", "Dev", "Test"`) {
		t.Errorf("got %v", err)
	}
}

const header = `<row><c t="s"><v>0</v></c></row>`

var sheets = map[string]string{
	`<row><c><f>1+1</f><v>2</v></c></row><row><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row>`:     `2{"q":"2"} 3{"q":"#DIV/0!"}`,
	`<row r="7"><c t="inlineStr"><is><r><t>a</t></r><r><t>b_x000D_</t></r></is></c></row>`:     `7{"q":"ab\r"}`,
	`<row><c t="str"><f>""</f><v></v></c></row><row><c><v>1</v></c></row>`:                     `3{"q":"1"}`,
	`<row><c><v>1</v></c></row><row r="1048576"><c r="XFD1048576" s="0"/></row>`:               `2{"q":"1"}`,
	`<row><c r="B2"><f>1+1</f><v/></c></row>`:                                                  "the formula in cell B2 has not been calculated",
	`<row><c t="str"><f>1+1</f></c></row>`:                                                     "the formula in cell A2 has not been calculated",
	`<row><c><f>1+1</f><v>0</v></c></row>`:                                                     "the formula in cell A2 has not been calculated",
	`<row><c><v>1</v></c></row><row><c t="str"><v>a &secret; b</v></c></row>`:                  "XML is malformed at row 3",
	`<row><c t="s"><v>1</v></c></row>`:                                                         "row 2 refers to a string that is missing",
	`<row r="3"><c><v>1</v></c></row><row r="2"><c><v>2</v></c></row>`:                         "the row after row 3 has no later number",
	`<row><c r="B2"><v>1</v></c><c r="A2"><v>2</v></c></row>`:                                  "the cells of row 2 are out of order",
	`<row r="9999"><c r="XFD9999"><v>1</v></c></row>`:                                          "more than the limit of 50000000 cells",
	`<row><c>` + strings.Repeat("<a>", 100) + strings.Repeat("</a>", 100) + `</c></row>`:       "nests too deep",
	`<row>` + strings.Repeat(`<c t="s"><v>0</v></c>`, 1025) + `</row>`:                         "larger than the limit of 1024 bytes",
	`<row><c t="inlineStr"><is><t>a</t>` + strings.Repeat("<r/>", 250_000) + `</is></c></row>`: "250000 XML elements",
}

func TestNoRowOrCellIsLostInSilence(t *testing.T) {
	for rows, want := range sheets {
		got, err := read(t, xlsxtest.Workbook(t, header+rows, "<si><t>q</t></si>"), "", csv.Options{})
		if err == nil && got != want || err != nil && (!errors.Is(err, fault.Invalid) || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%.100s: got %s, %v; want %s", rows, got, err, want)
		}
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	data := xlsxtest.Workbook(t, header+`<row><c><v>12345</v></c></row><row><c><v>67890</v></c></row>`, "<si><t>q</t></si>")
	const want = `2{"q":"12345"} 3{"q":"67890"}`
	for i := range data {
		if _, err := read(t, data[:i], "", csv.Options{}); !errors.Is(err, fault.Invalid) {
			t.Fatalf("cut at %d: got %v", i, err)
		}
		data[i] ^= 1
		if got, err := read(t, data, "", csv.Options{}); err == nil && got != want || err != nil && !errors.Is(err, fault.Invalid) {
			t.Errorf("byte %d: got %s, %v", i, got, err)
		}
		data[i] ^= 1
	}
}

func TestAnotherKindOfArchiveIsNamed(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	_, err := archive.Create("cases.csv")
	must(t, err, archive.Close())
	if _, err := read(t, file.Bytes(), "", csv.Options{}); !strings.Contains(fmt.Sprint(err), "zip archive is not an .xlsx workbook") {
		t.Errorf("got %v", err)
	}
}

// The input is the XML: changes to a packed file would all stop at its checksums.
func FuzzRead(f *testing.F) {
	for rows := range sheets {
		if len(rows) < 200 {
			f.Add(header+rows, "<si><t>q</t></si>")
		}
	}
	f.Add(header+header+`</sheetData><mergeCells><mergeCell ref="A1:B2"/></mergeCells><sheetData>`, "<si><t>_xD800_</t></si>")
	f.Fuzz(func(t *testing.T, rows, sharedStrings string) {
		if _, err := read(t, xlsxtest.Workbook(t, rows, sharedStrings), "", csv.Options{}); err != nil && !errors.Is(err, fault.Invalid) {
			t.Fatalf("got an error of kind %s: %v", fault.KindOf(err), err)
		}
	})
}
