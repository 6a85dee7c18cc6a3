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
	text, isCanonical, err := readAsJSON(r, name, limit)
	if err != nil || isCanonical {
		return text, err
	}
	v, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return v, nil
}

// ReadJSON is ReadDocument for a caller that parses JSON itself. It converts YAML, and leaves JSON unchecked.
func ReadJSON(r io.Reader, name string, limit int64) ([]byte, error) {
	text, _, err := readAsJSON(r, name, limit)
	return text, err
}

func readAsJSON(r io.Reader, name string, limit int64) (text []byte, isCanonical bool, err error) {
	if text, err = ReadText(r, name, limit); err != nil {
		return nil, false, err
	}
	first := at(text, skipSpace(text, 0))
	if skipSpace(text, 0) == len(text) {
		return nil, false, fault.Invalid.Errorf("%s is empty", name)
	}
	extension := strings.ToLower(filepath.Ext(name))
	if extension == ".json" || (first == '{' || first == '[') && extension != ".yaml" && extension != ".yml" {
		return text, false, nil
	}
	if text, err = ParseYAML(text); err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return text, true, nil
}

// ReadText reads a file of at most limit bytes and returns it as UTF-8. A byte order
// mark is dropped, and one of UTF-16 has the file decoded.
func ReadText(r io.Reader, name string, limit int64) ([]byte, error) {
	text, fits, err := readUpTo(r, limit)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if !fits {
		return nil, fault.Invalid.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	mark, enc := ByteOrderMark(text)
	if enc == nil {
		return text[mark:], nil
	}
	return io.ReadAll(Decoded(bytes.NewReader(text[mark:]), enc))
}

// readUpTo refuses a file past the limit unread. It reads a stream in pieces, since
// a buffer that doubles would take four times the limit to find that it was passed.
func readUpTo(r io.Reader, limit int64) (text []byte, fits bool, err error) {
	size := int64(4 << 10)
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > limit {
				return nil, false, nil
			}
			size = info.Size()
		}
	}
	var pieces [][]byte
	for total := int64(0); total <= limit; size = min(total, 4<<20) {
		piece := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
		n, err := piece.ReadFrom(io.LimitReader(r, min(size, limit-total)+1))
		pieces, total = append(pieces, piece.Bytes()), total+n
		switch {
		case err != nil:
			return nil, false, err
		case n > size || total > limit:
		case len(pieces) == 1:
			return pieces[0], true, nil
		default:
			return bytes.Join(pieces, nil), true, nil
		}
	}
	return nil, false, nil
}
