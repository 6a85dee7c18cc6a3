package convert

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/input/parquet"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// A table is one open file of records.
type table struct {
	input.Document
	file    *input.File
	columns []string // nil unless the format declares them
	hint    string   // for a column that is not among them
	doubt   string   // a hint, if they look like data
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
	if o.Columns != nil && format != input.CSV && format != input.TSV {
		return t, fault.Invalid.Errorf("%s is %s, which has names of its own", f.Name, format).
			WithHint("leave out --columns, or give --input-format csv")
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
	case input.CSV, input.TSV:
		return readCSV(ctx, f, format, o, wanted)
	}
	return t, err
}

func readCSV(ctx context.Context, f *input.File, format input.Format, o Options, wanted []string) (table, error) {
	options := csv.Options{Wanted: wanted, Names: o.Columns, Usual: ',', Delimiter: o.Delimiter, HeaderLine: o.HeaderLine, NoQuotes: o.NoQuotes}
	if format == input.TSV {
		options.Usual = '\t'
	}
	rows, err := csv.Open(f, options)
	if err != nil {
		return table{file: f}, err
	}
	for _, remark := range rows.Remarks {
		observe.Warnf(ctx, "%s: %s", f.Name, remark)
	}
	t := table{Document: input.Document{Reader: rows}, file: f, columns: rows.Columns}
	if o.Columns == nil {
		t.hint = csv.NoHeaderHint + "; if those are not the columns, give --delimiter or --header-line"
	}
	if o.Columns == nil && slices.ContainsFunc(t.columns, csv.LooksLikeData) {
		t.doubt = csv.NoHeaderHint + "; otherwise "
	}
	return t, nil
}

// files reads one file after another, opening each when its turn comes.
type files struct {
	paths   []string
	open    func(path string) (table, error)
	started bool // the first of tables has given a record

	mutex  sync.Mutex // Close may come while a read is blocked
	tables []table
	closed bool
}

// openNext opens the first path that is still closed.
func (fs *files) openNext() error {
	t, err := fs.open(fs.paths[0])
	fs.mutex.Lock()
	defer fs.mutex.Unlock()
	if err == nil && fs.closed {
		err = errors.Join(os.ErrClosed, t.file.Close())
	}
	if err == nil {
		fs.paths, fs.tables = fs.paths[1:], append(fs.tables, t)
	}
	return err
}

// Next implements feed.Reader.
func (fs *files) Next(c *feed.Chunk) error {
	for len(fs.tables) > 0 {
		t := fs.tables[0]
		if err := t.Next(c); !errors.Is(err, io.EOF) {
			fs.started = true
			return err
		}
		if !fs.started {
			return t.noRecords()
		}
		fs.mutex.Lock()
		fs.tables[0], fs.tables, fs.started = table{}, fs.tables[1:], false
		fs.mutex.Unlock()
		_ = t.file.Close() // it was only read
		if len(fs.tables) == 0 && len(fs.paths) > 0 {
			if err := fs.openNext(); err != nil {
				return err
			}
		}
	}
	return io.EOF
}

func (t table) noRecords() error {
	what := "has no records"
	if t.columns != nil {
		what = "has only a header, and no records"
	}
	return fault.Invalid.Errorf("%s %s", t.file.Name, what).WithHint("each file of a dataset needs at least one record")
}

func (fs *files) Close() error {
	fs.mutex.Lock()
	defer fs.mutex.Unlock()
	for _, t := range fs.tables {
		_ = t.file.Close() // it was only read
	}
	fs.closed = true
	return nil
}

// siblings returns the fields beside the records. If the files differ in them, the one
// field source_fields lists those of each.
func (fs *files) siblings() canon.Value {
	each, same := make([]canon.Value, len(fs.tables)), true
	for i, t := range fs.tables {
		each[i] = t.Fields
		same = same && string(t.Fields) == string(each[0])
	}
	if same {
		return each[0]
	}
	return canon.MustMarshal(map[string]any{"source_fields": each})
}
