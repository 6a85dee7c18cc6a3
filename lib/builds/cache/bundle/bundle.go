// Package bundle is the format in which a repository holds a second copy of the command
// cache's objects, so that those which were made together can be fetched together.
//
// A bundle is an ordinary file object: a header line, and then for each member its hash, its size in
// eight bytes and its content. The reuse index maps the Key of each member to the bundle.
package bundle

import (
	"crypto/sha256"
	"encoding/binary"
	"io"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

const header = "bobr-cache-bundle-v1\n"

// The limits. A larger object repays a request of its own.
const (
	MaxBytes       = 32 << 20
	MaxMemberBytes = 8 << 20
)

// Key is the reuse key under which the bundles that hold an object are found.
func Key(member object.Hash) object.ReuseKey {
	return sha256.Sum256(append([]byte(header), member[:]...))
}

// Member is a plain file object in a bundle.
type Member struct {
	Hash object.Hash
	Size int64
}

var memberHeadBytes = int64(binary.Size(Member{}))

// Split divides members, in their order, among bundles.
func Split(members []Member) (bundles [][]Member) {
	var room int64
	for _, m := range members {
		if room < memberHeadBytes+m.Size {
			bundles, room = append(bundles, nil), MaxBytes-int64(len(header))
		}
		bundles[len(bundles)-1] = append(bundles[len(bundles)-1], m)
		room -= memberHeadBytes + m.Size
	}
	return bundles
}

// Write writes a bundle. It has copyContent write exactly the content of each member.
func Write(w io.Writer, members []Member, copyContent func(io.Writer, Member) error) error {
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	for _, m := range members {
		if err := binary.Write(w, binary.BigEndian, m); err != nil {
			return err
		}
		if err := copyContent(w, m); err != nil {
			return err
		}
	}
	return nil
}

var errMalformed = fault.Corrupt.Errorf("it is not a bundle of the command cache")

// Read hands each member of a bundle of that size to take, which need not read the content. It verifies no hash.
func Read(r io.Reader, size int64, take func(Member, io.Reader) error) error {
	start := make([]byte, len(header))
	left := size - int64(len(start))
	if size > MaxBytes || left < 0 {
		return errMalformed
	}
	if _, err := io.ReadFull(r, start); err != nil {
		return err
	}
	if string(start) != header {
		return errMalformed
	}
	for left >= memberHeadBytes {
		var m Member
		if err := binary.Read(r, binary.BigEndian, &m); err != nil {
			return err
		}
		left -= memberHeadBytes
		if m.Size < 0 || m.Size > left {
			return errMalformed
		}
		left -= m.Size
		content := io.LimitReader(r, m.Size)
		if err := take(m, content); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
	if left != 0 {
		return errMalformed
	}
	return nil
}
