package object

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

const (
	executablePrefix = "fsobj:file:v1\x00\x01"
	symlinkPrefix    = "fsobj:symlink:v1\x00"
	dirPrefix        = "fsobj:dir:v1\x00"
)

// Content identifies the bytes of a regular file.
type Content struct {
	Size   int64
	Digest Digest
}

// ContentOf describes bytes held in memory.
func ContentOf(data []byte) Content { return Content{int64(len(data)), sha256.Sum256(data)} }

// Hash is the object hash of a file with this content.
func (c Content) Hash(executable bool) Hash {
	if !executable {
		return Hash(c.Digest)
	}
	preimage := append(make([]byte, 0, executablePreimageLen), executablePrefix...)
	preimage = binary.BigEndian.AppendUint64(preimage, uint64(c.Size))
	return sha256.Sum256(append(preimage, c.Digest[:]...))
}

// Executable reports whether a file with this raw st_mode counts as executable.
func Executable(mode uint32) bool { return mode&0o111 != 0 }

// StoredMode is the mode of a node inside an object.
func StoredMode(kind Kind, executable bool) uint32 {
	if kind == File && !executable {
		return 0o644
	}
	return 0o755
}

// SymlinkHash is the hash of a link to target.
func SymlinkHash(target string) Hash {
	preimage := binary.BigEndian.AppendUint64([]byte(symlinkPrefix), uint64(len(target)))
	return sha256.Sum256(append(preimage, target...))
}

// Node is a hashed file, link or directory, under its name in its parent.
type Node struct {
	Name string
	Kind Kind
	Hash Hash
}

// DirHash is the hash of a directory with these children, which it sorts by name.
func DirHash(children []Node) Hash {
	slices.SortFunc(children, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	sum := sha256.New()
	buf := append(make([]byte, 0, 1024), dirPrefix...)
	for i := range children {
		child := &children[i]
		if len(buf) > 512 {
			sum.Write(buf)
			buf = buf[:0]
		}
		buf = binary.BigEndian.AppendUint64(append(buf, byte(child.Kind)), uint64(len(child.Name)))
		buf = append(append(buf, child.Name...), child.Hash[:]...)
	}
	sum.Write(buf)
	return Hash(sum.Sum(buf[:0]))
}
