package input

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// A Document is a list of records and the fields beside it.
type Document struct {
	feed.Reader
	Fields canon.Value // an object, without the list
}

// JSON reads a document as a stream. With a key, it is an object that holds the list
// there; it is read twice, since fields may follow the list. Without one it is a list,
// or a series of values.
func (f *File) JSON(key string) (Document, error) {
	if key == "" {
		s := f.Split((&jsonSplitter{limit: f.options.RecordBytes}).split)
		s.SizeHint = "if the records are a list inside an object, name it with --records KEY; " + s.SizeHint
		return Document{s, canon.Value("{}")}, nil
	}
	if opens(f.start(), '[', "") {
		list, _ := f.JSON("")
		return Document{}, f.plainList(key, First(list))
	}
	if err := f.keep(); err != nil {
		return Document{}, err
	}
	fields, err := f.skim(key, false)
	if _, located := errors.AsType[*feed.Error](err); located {
		// Skimming trusts brackets and quotes, so the cause may lie in an earlier record.
		_, err = f.skim(key, true)
	}
	if err != nil {
		return Document{}, err
	}
	_, reader := f.restart(key)
	return Document{reader, fields}, nil
}

func (f *File) restart(key string) (*jsonSplitter, *Splitter) {
	f.rewind()
	j := &jsonSplitter{key: key, limit: f.options.RecordBytes, fieldBytesLeft: f.options.FieldsBytes, fields: map[string]canon.Value{}}
	return j, f.Split(j.split)
}

// skim reads the whole document for its fields, checking the records only if told to.
func (f *File) skim(key string, check bool) (canon.Value, error) {
	j, reader := f.restart(key)
	var c feed.Chunk
	for {
		if err := reader.Next(&c); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for i := 0; check && i < len(c.Records); i++ {
			if _, err := canon.Parse(c.Text(i)); err != nil {
				return nil, c.Blame(i, err)
			}
		}
	}
	_, hasList := j.fields[key]
	delete(j.fields, key)
	fields, err := canon.Marshal(j.fields)
	if err == nil && !hasList {
		return nil, f.noList(key, fields)
	}
	return fields, err
}

// ShapeError reports a file whose records are not where, or what, they were expected to be.
type ShapeError struct {
	Message  string
	Sample   canon.Value // its first record or, if Document is set, all of it
	Document bool
}

func (e *ShapeError) Error() string { return e.Message }

// noList is the error for a document that holds only these fields.
func (f *File) noList(key string, fields canon.Value) error {
	message := fmt.Sprintf("%s has no list %q", f.Name, key)
	if key == "" {
		message = f.Name + " is not a list of records"
	}
	if names := MemberNames(fields); len(names) > 0 {
		message += "; its members are " + Names(names)
	}
	err := fault.Invalid.Errorf("%w", &ShapeError{message, fields, true})
	if lists := Lists(fields); len(lists) > 0 {
		return err.WithHint("give bobr-ingest --records %q and --input COLUMN", lists[0])
	}
	return err
}

// plainList is the error for a list where an object with key was expected.
func (f *File) plainList(key string, first canon.Value) error {
	message := fmt.Sprintf("%s is a plain list, not an object with a list %q", f.Name, key)
	return fault.Invalid.Errorf("%w", &ShapeError{message, first, false}).WithHint("give bobr-ingest --input COLUMN, and no --records")
}

// First returns the first record as canonical JSON, or nil if there is no good one.
func First(r feed.Reader) canon.Value {
	var c feed.Chunk
	if r.Next(&c) != nil {
		return nil
	}
	decode := c.Decode
	if decode == nil {
		decode = new(canon.Parser).Append
	}
	record, err := decode(nil, c.Text(0))
	if err != nil {
		return nil
	}
	return record
}

// MemberNames returns the names in an object.
func MemberNames(object canon.Value) (names []string) {
	for name := range object.Members() {
		names = append(names, string(name))
	}
	return names
}

// Lists returns the members of an object that look like lists of records.
func Lists(object canon.Value) (names []string) {
	for name, value := range object.Members() {
		if len(value) > 2 && string(value[:2]) == "[{" {
			names = append(names, string(name))
		}
	}
	return names
}

// Names formats the names of columns or members for a message.
func Names(names []string) string {
	const most = 40
	quoted := make([]string, 0, most+1)
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
