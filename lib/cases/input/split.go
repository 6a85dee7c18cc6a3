package input

import (
	"bytes"
	"io"

	"bobr/lib/cases/input/feed"
)

// A SplitFunc looks at the start of data, which is all that is left if last is set. It
// returns how many bytes to consume, and where in them a record lies, if one does. To see
// more first it consumes nothing. A *canon.Error's Offset counts from the start of data.
type SplitFunc func(data []byte, last bool) (consumed, start, end int, err error)

// A Splitter is a Reader of text.
type Splitter struct {
	Decode   func(dst, record []byte) ([]byte, error) // for each feed.Chunk
	SizeHint string                                   // what to do about a record that is too large

	file  *File
	split SplitFunc
	place feed.Place // of the file's head
	limit int
	full  bool  // the last chunk had no room for all that was read
	err   error // comes after the records that were cut before it
}

// Split reads the file's text with split.
func (f *File) Split(split SplitFunc) *Splitter {
	return &Splitter{
		SizeHint: feed.SizeHint,
		file:     f, split: split, place: f.Origin(), limit: f.options.RecordBytes,
	}
}

// Origin returns the place at which a file of text starts.
func (f *File) Origin() feed.Place {
	return feed.Place{File: f.Name, Line: 1, Column: 1, Newline: Newline(f.start())}
}

// Next implements Reader.
func (s *Splitter) Next(c *feed.Chunk) error { return s.next(c, feed.ChunkRecords) }

// One is Next for a single record, such as a header, of at most limit bytes.
func (s *Splitter) One(c *feed.Chunk, limit int) error {
	defer func(usual int) { s.limit = usual }(s.limit)
	s.limit = limit
	return s.next(c, 1)
}

func (s *Splitter) next(c *feed.Chunk, most int) error {
	f := s.file
	c.Reset(f.Name)
	c.Decode, c.Newline = s.Decode, s.place.Newline
	defer func() { s.full = len(c.Records) == most }()
	if s.full && s.err == nil && s.cutHead(c, most) {
		return nil
	}
	c.Data = append(c.Data, f.head...)
	done := 0
	for want := feed.ChunkBytes; len(c.Records) == 0 && s.err == nil; want = max(feed.ChunkBytes, min(2*len(c.Data), s.limit+feed.ChunkBytes)) {
		c.Data = f.fill(c.Data, want)
		done = s.cut(c, most)
		if len(c.Records) == 0 {
			c.Data, done = append(c.Data[:0], c.Data[done:]...), 0
		}
	}
	f.head = append(f.head[:0], c.Data[done:]...)
	c.Data = c.Data[:done]
	if len(c.Records) > 0 {
		return nil
	}
	return s.err
}

// cutHead takes records from what was read already, without copying the rest of it, which
// may be enough for many chunks. It reports whether there were any.
func (s *Splitter) cutHead(c *feed.Chunk, most int) bool {
	f, own := s.file, c.Data
	c.Data = f.head
	done := s.cut(c, most)
	c.Data = own
	if len(c.Records) > 0 {
		c.Data = append(own, f.head[:done]...)
	}
	f.head = f.head[done:]
	return len(c.Records) > 0
}

// cut finds the records in c.Data and returns how much of it they and the text between them take.
func (s *Splitter) cut(c *feed.Chunk, most int) (done int) {
	last := s.file.rest == nil && s.file.failure == nil
	for len(c.Records) != most {
		data := c.Data[done:]
		consumed, start, end, err := s.split(data, last)
		switch {
		case err != nil:
			s.err = s.place.Blame(data, err)
		case end-start > s.limit, consumed == 0 && len(data) > s.limit:
			s.err = s.place.Blame(nil, feed.TooLarge("record", s.limit).WithHint("%s", s.SizeHint))
		case consumed == 0 && last:
			s.err = io.EOF
		case consumed == 0:
			s.err = s.file.failure
		}
		if consumed == 0 || s.err != nil {
			break
		}
		if end > start {
			at := s.place.After(data[:start])
			c.Records = append(c.Records, feed.Record{Start: done + start, End: done + end, Line: at.Line, Column: at.Column})
		}
		s.place = s.place.After(data[:consumed])
		done += consumed
	}
	return done
}

// Lines reads JSON Lines: each line that is not blank is a record.
func (f *File) Lines() *Splitter {
	newline := f.jsonNewline()
	s := f.Split(func(data []byte, last bool) (consumed, start, end int, err error) {
		consumed = bytes.IndexByte(data, newline) + 1
		if consumed == 0 && last {
			consumed = len(data)
		}
		for end = consumed; end > 0 && isSpace(data[end-1]); {
			end--
		}
		return consumed, 0, end, nil
	})
	s.place.Newline = newline
	return s
}

// jsonNewline is Newline, but a carriage return within a record is only white space.
func (f *File) jsonNewline() byte {
	if head := f.start(); bytes.Contains(head[:min(len(head), feed.ChunkBytes)], []byte("}\r{")) {
		return Newline(head)
	}
	return '\n'
}

// Newline returns the byte that ends lines in a file that starts with head: a line feed
// unless, as on old Macs, the first line ends in a carriage return alone.
func Newline(head []byte) byte {
	if i := bytes.IndexAny(head, "\r\n"); i >= 0 {
		if rest := bytes.TrimLeft(head[i:], "\r"); len(rest) > 0 && rest[0] != '\n' {
			return '\r'
		}
	}
	return '\n'
}

func isSpace(c byte) bool { return c == '\n' || c == '\r' || c == ' ' || c == '\t' }
