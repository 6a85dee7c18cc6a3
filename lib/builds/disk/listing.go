package disk

import (
	"errors"
	"io"
	"strings"
)

// listing is the entries of a directory, packed into one string. For a huge
// directory that takes a fifth of the memory of its fs.DirEntry values.
type listing struct {
	text string // each entry's Kind and then its name
	ends []int
}

func (d *Directory) list() (l listing, _ error) {
	const batch = 1024
	var text strings.Builder
	for {
		entries, err := d.file.ReadDir(batch)
		if errors.Is(err, io.EOF) {
			l.text = text.String()
			return l, nil
		} else if err != nil {
			return listing{}, err
		}
		for _, entry := range entries {
			text.WriteByte(byte(kindOf(entry.Type())))
			text.WriteString(entry.Name())
			l.ends = append(l.ends, text.Len())
		}
	}
}

func (l listing) at(i int) (name string, kind Kind) {
	start := 0
	if i > 0 {
		start = l.ends[i-1]
	}
	return l.text[start+1 : l.ends[i]], Kind(l.text[start])
}
