// Package fstree is the format of fs-trees: directory trees with logical owners
// and modes, each described by a text manifest. It touches no file. Scan and
// Write stream in constant memory; a Manifest holds all entries.
package fstree

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"bobr/lib/builds/object"
)

// Attrs are a logical owner and the low twelve bits of a mode.
type Attrs struct{ UID, GID, Mode uint32 }

// MaxMode is the largest mode.
const MaxMode = 0o7777

// Entry is one line of a manifest. Fields that its kind lacks are zero, so
// entries compare with ==.
type Entry struct {
	Path   string            // "" for the root
	Target string            // of a symlink
	Hash   object.FsFileHash // of a file, whose attributes are part of the hash
	Attrs                    // of a directory; a symlink has only the owner
	Kind   object.Kind
}

// Dir is the entry of a directory.
func Dir(path string, attrs Attrs) Entry { return Entry{Path: path, Kind: object.Dir, Attrs: attrs} }

// File is the entry of a regular file.
func File(path string, hash object.FsFileHash) Entry {
	return Entry{Path: path, Kind: object.File, Hash: hash}
}

// Symlink is the entry of a symlink.
func Symlink(path string, uid, gid uint32, target string) Entry {
	return Entry{Path: path, Kind: object.Symlink, Attrs: Attrs{UID: uid, GID: gid}, Target: target}
}

// Split returns the parent and the last component of a path other than the root.
func Split(path string) (parent, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

// FileHash is the fs-file hash of this content with these attributes.
func FileHash(attrs Attrs, content object.Content) object.FsFileHash {
	preimage := append(make([]byte, 0, 68), "bobr:fs-file:v1\x00"...)
	preimage = binary.BigEndian.AppendUint32(preimage, attrs.UID)
	preimage = binary.BigEndian.AppendUint32(preimage, attrs.GID)
	preimage = binary.BigEndian.AppendUint32(preimage, attrs.Mode&MaxMode)
	preimage = binary.BigEndian.AppendUint64(preimage, uint64(content.Size))
	return sha256.Sum256(append(preimage, content.Digest[:]...))
}
