package convert

import (
	"context"
	"fmt"
	"slices"

	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/cases/input/parquet"
	"bobr/lib/cases/input/xlsx"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// A table is one open file of records.
type table struct {
	input.Document
	file       *input.File
	columns    []string // nil unless the format declares them
	hint       string   // for a column that is not among them
	headerless string   // the start of a hint, if they look like a row of data
}

// readTable starts reading the records of f. The wanted columns help to find a CSV header.
func readTable(ctx context.Context, f *input.File, o Options, wanted []string) (table, error) {
	t, err := readFormat(ctx, f, o, wanted)
	if err == nil && len(o.Unnest) > 0 {
		t.Reader, t.columns = unnest(ctx, t.Reader, o.Unnest), nil
	}
	return t, err
}

func readFormat(ctx context.Context, f *input.File, o Options, wanted []string) (t table, err error) {
	t.file = f
	format := f.Format(o.Records)
	if o.Records != "" && format != input.JSON && format != input.YAML {
		return t, fault.Invalid.Errorf("%s is %s, not a JSON or YAML document with a list %q", f.Name, format, o.Records).
			WithHint("leave out --records")
	}
	if o.Columns != nil && format != input.CSV && format != input.TSV && format != input.XLSX {
		return t, fault.Invalid.Errorf("%s is %s, which has names of its own", f.Name, format).
			WithHint("leave out --columns, or give --input-format csv")
	}
	if o.Sheet != "" && format != input.XLSX {
		return t, fault.Invalid.Errorf("%s is %s, not a workbook with a sheet %q", f.Name, format, o.Sheet).WithHint("leave out --sheet")
	}
	switch format {
	case input.JSONL:
		t.Reader = f.Lines()
	case input.JSON:
		t.Document, err = f.JSON(o.Records)
	case input.YAML:
		t.Document, err = f.YAML(o.Records)
	case input.Parquet:
		rows, err := parquet.Open(f)
		if err != nil {
			return t, err
		}
		t.Reader, t.columns = rows, rows.Columns
	case input.CSV, input.TSV, input.XLSX:
		return readCells(ctx, f, format, o, wanted)
	}
	return t, err
}

func readCells(ctx context.Context, f *input.File, format input.Format, o Options, wanted []string) (table, error) {
	options := csv.Options{
		Wanted: wanted, Names: o.Columns, HeaderLine: o.HeaderLine,
		Usual: ',', Delimiter: o.Delimiter, Quotes: o.Quotes, NoQuotes: o.NoQuotes,
	}
	if format == input.TSV {
		options.Usual = '\t'
	}
	var (
		rows *csv.Table
		err  error
	)
	layoutFlag := "--delimiter"
	if format == input.XLSX {
		layoutFlag = "--sheet"
		rows, err = openSheet(ctx, f, o.Sheet, options)
	} else {
		rows, err = csv.Open(f, options)
	}
	if err != nil {
		return table{file: f}, err
	}
	for _, remark := range rows.Remarks {
		observe.Warnf(ctx, "%s: %s", f.Name, remark)
	}
	t := table{Document: input.Document{Reader: rows}, file: f, columns: rows.Columns}
	if o.Columns == nil {
		t.hint = csv.NoHeaderHint + "; if those are not the columns, give " + layoutFlag + " or --header-line"
	}
	if o.Columns == nil && rows.LaterHeader > 0 {
		t.hint = fmt.Sprintf("line %d has that column; if it is the header, give --header-line %[1]d", rows.LaterHeader)
	}
	if o.Columns == nil && slices.ContainsFunc(t.columns, csv.LooksLikeData) {
		t.headerless = csv.NoHeaderHint + "; otherwise "
	}
	return t, nil
}

func openSheet(ctx context.Context, f *input.File, name string, options csv.Options) (*csv.Table, error) {
	sheet, err := xlsx.Open(f, name)
	if err != nil {
		return nil, err
	}
	if name == "" && len(sheet.Others) > 0 {
		observe.Warnf(ctx, "%s: only the sheet %q is read, and not %s; --sheet settles this", f.Name, sheet.Name, input.Names(sheet.Others))
	}
	return csv.OpenSheet(f.Name, sheet, options)
}
