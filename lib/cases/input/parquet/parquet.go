// Package parquet reads the rows of a Parquet file as canonical JSON objects, a page of
// each column at a time.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"bobr/lib/cases/input"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// A Table is an open file. It is a feed.Reader.
type Table struct {
	Columns []string // nil if the file has no rows

	name    string
	limit   int // on a row's JSON
	write   writer
	cursors []*cursor // one for each leaf column
	leaves  []any     // the logical type of each
	groups  []pq.RowGroup
	left    int64 // rows in the current group
	row     int   // rows read
	end     int   // the length at which the row being written is too large
	err     error // comes after the rows before it
}

// Open reads the file's schema.
func Open(f *input.File) (_ *Table, err error) {
	whole, err := f.Whole()
	if err != nil {
		return nil, err
	}
	t := &Table{name: f.Name, limit: f.RecordBytes()}
	defer t.recoverAsDamage(&err)
	if tooDeep(whole) {
		return nil, fault.Invalid.Errorf("%s: columns nest more than %d deep", f.Name, maxDepth)
	}
	file, err := pq.OpenFile(whole, whole.Size(), pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.FileCompressionCodecs(codecs()...))
	if err != nil {
		return nil, t.damaged(err)
	}
	hasRows := func(group pq.RowGroup) bool { return group.NumRows() != 0 }
	if file.NumRows() == 0 && !slices.ContainsFunc(file.RowGroups(), hasRows) {
		return t, nil // writers give an empty shard any schema, or none
	}
	for _, c := range file.Root().Columns() {
		t.Columns = append(t.Columns, c.Name())
	}
	if len(t.Columns) == 0 {
		return nil, fault.Invalid.Errorf("%s has no columns", f.Name)
	}
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid && element.NumChildren.V == 0 {
			t.leaves = append(t.leaves, element.LogicalType.Value)
		}
	}
	if t.write, err = t.object(file.Root()); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	t.groups = file.RowGroups()
	return t, nil
}

func (t *Table) damaged(cause any) error {
	return fault.Invalid.Errorf("%s is truncated, damaged or not Parquet: %v", t.name, cause).WithHint("download or write the file again")
}

// recoverAsDamage turns a panic into an error: the library has them for some malformed files.
func (t *Table) recoverAsDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = t.damaged(cause)
	}
}

// Next implements feed.Reader.
func (t *Table) Next(c *feed.Chunk) error {
	c.Reset(t.name)
	c.Generated, c.Canonical = true, true
	for t.err == nil && !c.Full() {
		t.err = t.readRow(c)
	}
	if len(c.Records) > 0 {
		return nil
	}
	return t.err
}

func (t *Table) readRow(c *feed.Chunk) (err error) {
	defer t.recoverAsDamage(&err)
	for t.left <= 0 {
		if err := t.nextGroup(); err != nil {
			return err
		}
	}
	t.left, t.row, t.end = t.left-1, t.row+1, len(c.Data)+t.limit
	data, err := t.write(c.Data)
	if _, bad := errors.AsType[*fault.Error](err); bad {
		return &feed.Error{Place: feed.Place{File: t.name, Line: t.row}, Err: err}
	} else if err != nil {
		return t.damaged(err)
	}
	c.Records = append(c.Records, feed.Record{Start: len(c.Data), End: len(data), Line: t.row})
	c.Data = data
	return nil
}

func (t *Table) nextGroup() error {
	for _, c := range t.cursors {
		if err := c.close(); err != nil {
			return t.damaged(err)
		}
	}
	if len(t.groups) == 0 {
		return io.EOF
	}
	chunks := t.groups[0].ColumnChunks()
	t.left, t.groups = t.groups[0].NumRows(), t.groups[1:]
	if t.left > 0 {
		for _, c := range t.cursors {
			c.pages, c.unread = chunks[c.column].Pages(), chunks[c.column].NumValues()
		}
	}
	return nil
}
