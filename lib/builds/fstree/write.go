package fstree

import (
	"io"
	"iter"
	"strconv"
	"strings"

	"bobr/lib/builds/object"
)

// Header is the first line of every manifest.
const Header = `{"schema":"bobr-fs-tree-manifest"}` + "\n"

// Entries is a stream of entries in manifest order. An error ends it.
type Entries = iter.Seq2[Entry, error]

// Write encodes entries as a manifest, refusing any that break its rules.
func Write(w io.Writer, entries Entries) error {
	const flushAt = 64 << 10
	var seen sequence
	buf := []byte(Header)
	for e, err := range entries {
		if err == nil {
			err = seen.check(&e)
		}
		if err == nil && len(buf) >= flushAt {
			_, err = w.Write(buf)
			buf = buf[:0]
		}
		if err != nil {
			return err
		}
		buf = appendEntry(buf, &e)
	}
	if err := seen.finish(); err != nil {
		return err
	}
	_, err := w.Write(buf)
	return err
}

// appendEntry is written by hand because encoding/json escapes more than the format allows.
func appendEntry(buf []byte, e *Entry) []byte {
	buf = appendString(append(buf, `{"p":`...), e.Path)
	buf = append(append(buf, `,"t":"`...), byte(e.Kind), '"')
	if e.Kind == object.File {
		return append(e.Hash.AppendHex(append(buf, `,"h":"`...)), "\"}\n"...)
	}
	buf = strconv.AppendUint(append(buf, `,"u":`...), uint64(e.UID), 10)
	buf = strconv.AppendUint(append(buf, `,"g":`...), uint64(e.GID), 10)
	if e.Kind == object.Dir {
		buf = strconv.AppendUint(append(buf, `,"m":`...), uint64(e.Mode), 10)
	} else {
		buf = appendString(append(buf, `,"x":`...), e.Target)
	}
	return append(buf, "}\n"...)
}

func appendString(buf []byte, text string) []byte {
	buf = append(buf, '"')
	for {
		special := strings.IndexAny(text, `"\`)
		if special < 0 {
			return append(append(buf, text...), '"')
		}
		buf = append(append(buf, text[:special]...), '\\', text[special])
		text = text[special+1:]
	}
}
