package object

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// Kind is the type of a node; its value is the letter that hashes and manifests use.
type Kind byte

// The kinds of node.
const (
	File    Kind = 'f'
	Dir     Kind = 'd'
	Symlink Kind = 'l'
)

func (k Kind) String() string {
	switch k {
	case File:
		return "file"
	case Dir:
		return "directory"
	case Symlink:
		return "symlink"
	}
	return "special file"
}

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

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
