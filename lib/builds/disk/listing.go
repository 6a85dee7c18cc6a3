package disk

import (
	"bytes"
	"encoding/binary"
	"strings"
	"sync"
	"unsafe"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// listing is the entries of a directory, packed into one string. For a huge
// directory that takes a fifth of the memory of its fs.DirEntry values.
type listing struct {
	text string // each entry's Kind and then its name
	ends []int
}

// The offsets of the fields in a directory record.
const (
	lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
	typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
	nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
)

var recordBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// list reads the records itself, since package os can list only a descriptor that it owns.
func (d *Directory) list() (l listing, _ error) {
	buf := recordBuffers.Get().(*[32 << 10]byte)
	defer recordBuffers.Put(buf)
	var text strings.Builder
	err := d.withDescriptor(func(fd int) error {
		for {
			var n int
			err := d.place.retry("list", func() (err error) {
				n, err = unix.ReadDirent(fd, buf[:])
				return err
			})
			if err != nil || n == 0 {
				return err
			}
			for records := buf[:n]; len(records) > 0; records = records[binary.NativeEndian.Uint16(records[lengthAt:]):] {
				name, _, _ := bytes.Cut(records[nameAt:], []byte{0})
				if string(name) == "." || string(name) == ".." {
					continue
				}
				kind, err := d.kindOf(name, records[typeAt])
				if err != nil {
					return err
				}
				text.WriteByte(byte(kind))
				text.Write(name)
				l.ends = append(l.ends, text.Len())
			}
		}
	})
	l.text = text.String()
	return l, err
}

func (d *Directory) kindOf(name []byte, recordType byte) (object.Kind, error) {
	switch recordType {
	case unix.DT_REG:
		return object.File, nil
	case unix.DT_DIR:
		return object.Dir, nil
	case unix.DT_LNK:
		return object.Symlink, nil
	case unix.DT_UNKNOWN: // some file systems do not say
		stat, err := d.At(string(name)).Stat()
		return stat.Kind, IgnoreAbsent(err)
	default:
		return object.Special, nil
	}
}

func (l listing) at(i int) (name string, kind object.Kind) {
	start := 0
	if i > 0 {
		start = l.ends[i-1]
	}
	return l.text[start+1 : l.ends[i]], object.Kind(l.text[start])
}
