package input

import (
	"errors"
	"fmt"
	"io"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// YAML reads a whole document that is a list of records or, with a key, holds one there.
func (f *File) YAML(key string) (Document, error) {
	text := f.Peek(MaxYAMLBytes + 1)
	switch {
	case f.failure != nil:
		return Document{}, f.failure
	case len(text) > MaxYAMLBytes:
		return Document{}, fault.Invalid.Errorf("%s is larger than the limit of %d MiB for YAML", f.Name, MaxYAMLBytes>>20).
			WithHint("write large datasets as JSONL")
	}
	root, starts, err := canon.ParseYAMLList(text, key)
	if e, ok := errors.AsType[*canon.Error](err); ok && e.Line > 0 {
		return Document{}, feed.Place{File: f.Name, Line: e.Line, Column: max(e.Column, 1)}.Blame(nil, err)
	} else if err != nil {
		return Document{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	list := root
	if key != "" {
		for _, first := range root.Elements() {
			return Document{}, f.plainList(key, first)
		}
		list = root.Get(key)
	}
	beside := map[string]canon.Value{}
	for name, value := range root.Members() {
		beside[string(name)] = value
	}
	delete(beside, key)
	fields := canon.MustMarshal(beside)
	if list.Kind() != canon.Array {
		return Document{}, f.noList(key, fields)
	}
	reader := &yamlReader{file: f.Name, starts: starts}
	for _, record := range list.Elements() {
		reader.records = append(reader.records, record)
	}
	return Document{reader, fields}, nil
}

type yamlReader struct {
	file    string
	records []canon.Value
	starts  []canon.Position
}

func (r *yamlReader) Next(c *feed.Chunk) error {
	if len(r.records) == 0 {
		return io.EOF
	}
	c.Reset(r.file)
	c.Generated = true
	for ; len(r.records) > 0 && !c.Full(); r.records, r.starts = r.records[1:], r.starts[1:] {
		start := len(c.Data)
		c.Data = append(c.Data, r.records[0]...)
		c.Records = append(c.Records, feed.Record{Start: start, End: len(c.Data), Line: r.starts[0].Line, Column: r.starts[0].Column})
	}
	return nil
}
