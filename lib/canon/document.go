package canon

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"bobr/lib/fault"
)

// ReadDocument reads a JSON or YAML file of at most limit bytes as people save it: see
// ReadText. The name appears in errors and its extension picks the format; without a
// known one, text that starts with { or [ is JSON.
func ReadDocument(r io.Reader, name string, limit int64) (Value, error) {
	text, err := ReadText(r, name, limit)
	if err != nil {
		return nil, err
	}
	first := at(text, skipSpace(text, 0))
	if skipSpace(text, 0) == len(text) {
		return nil, fault.Invalid.Errorf("%s is empty", name)
	}
	parse := ParseYAML
	extension := strings.ToLower(filepath.Ext(name))
	if extension == ".json" || (first == '{' || first == '[') && extension != ".yaml" && extension != ".yml" {
		parse = Parse
	}
	v, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return v, nil
}

// ReadText reads a file of at most limit bytes and returns it as UTF-8. A byte order
// mark is dropped, and one of UTF-16 has the file decoded.
func ReadText(r io.Reader, name string, limit int64) ([]byte, error) {
	var file bytes.Buffer
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil {
			file.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
		}
	}
	if _, err := file.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if int64(file.Len()) > limit {
		return nil, fault.Invalid.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	mark, enc := ByteOrderMark(file.Bytes())
	if file.Next(mark); enc == nil {
		return file.Bytes(), nil
	}
	return io.ReadAll(Decoded(&file, enc))
}
