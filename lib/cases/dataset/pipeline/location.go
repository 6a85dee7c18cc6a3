package pipeline

import (
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
)

// A location is where a case lies, without pointers, so that it can be sorted on disk.
type location struct{ ordinal, file, line, column uint32 }

// A fileList numbers the files that locations refer to.
type fileList []string

// locate returns the location of case i. Blocks must come in order.
func (files *fileList) locate(b *dataset.Block, i int) location {
	if n := len(*files); n == 0 || (*files)[n-1] != b.Chunk.File {
		*files = append(*files, b.Chunk.File)
	}
	record := &b.Chunk.Records[i]
	return location{uint32(b.First + i), uint32(len(*files) - 1), uint32(record.Line), uint32(record.Column)}
}

func (files *fileList) place(at location) feed.Place {
	return feed.Place{File: (*files)[at.file], Line: int(at.line), Column: int(at.column)}
}

// seenFrom describes other for a message about here, leaving out a file that both share.
func (files *fileList) seenFrom(here, other location) string {
	if here.file == other.file {
		return files.place(other).Position()
	}
	return files.place(other).String()
}
