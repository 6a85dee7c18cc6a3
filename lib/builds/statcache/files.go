package statcache

import (
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
)

// The table of single files is a sparse file of slots, each of which proves itself by a checksum.
// So processes share it without a lock or a flush, and a torn or damaged slot is an empty one.
//
// An inode has a pair of slots. Neighbouring inodes, such as the headers of one
// package, share a page, which keeps the table small on disk.
const (
	filesName     = "files-v1"
	pages         = 8192
	inodesPerPage = 32

	slotLen  = 64
	ownerLen = 8 // which inode uses the slot
	valueLen = len(object.Digest{}) + 1
)

// File is what is remembered of a file.
type File struct {
	Digest object.Digest
	Marks  byte // whatever else the caller found in its content
}

// Files remembers single files wherever they lie, at the cost of one read each.
// It is safe for concurrent use. A nil Files remembers nothing.
type Files struct {
	path    string
	rehash  bool
	settled int64
	reader  int

	opening   sync.Once
	writer    int
	untrusted map[uint64]bool
}

// Files opens the table of single files. It must be opened before they are read.
func (c *Cache) Files() *Files {
	if c == nil {
		return nil
	}
	f := &Files{path: filepath.Join(c.dir, filesName), rehash: c.rehash, settled: c.now().Add(-settleTime).UnixNano(), writer: -1}
	f.reader, _ = unix.Open(f.path, unix.O_RDONLY|unix.O_CLOEXEC, 0) // -1 reads as empty
	return f
}

// Close releases the descriptors.
func (f *Files) Close() {
	if f != nil {
		_, _ = unix.Close(f.reader), unix.Close(f.writer)
	}
}

func pairOffset(s disk.Stat) int64 {
	const mixer = 0x9e3779b97f4a7c15
	page := (s.Ino/inodesPerPage + s.Dev*mixer) * mixer >> 32 % pages
	return int64(page*inodesPerPage+s.Ino%inodesPerPage) * 2 * slotLen
}

func ownerOf(s disk.Stat) uint64 { return s.Ino ^ s.Dev<<40 }

func slotOf(s disk.Stat, value []byte) (slot [slotLen]byte) {
	var checked [keyLen + valueLen]byte
	key := rowOf(s)
	copy(checked[:], key[:keyLen])
	copy(checked[keyLen:], value)
	checksum := sha256.Sum256(checked[:])
	binary.BigEndian.PutUint64(slot[:], ownerOf(s))
	copy(slot[ownerLen:], value)
	copy(slot[ownerLen+valueLen:], checksum[:])
	return slot
}

func readPair(fd int, s disk.Stat) (pair [2 * slotLen]byte) {
	_, _ = unix.Pread(fd, pair[:], pairOffset(s))
	return pair
}

// Lookup returns what was remembered of this very version of a file.
func (f *Files) Lookup(s disk.Stat) (File, bool) {
	if f == nil || f.rehash || f.reader < 0 {
		return File{}, false
	}
	pair := readPair(f.reader, s)
	for _, slot := range [][]byte{pair[:slotLen], pair[slotLen:]} {
		value := slot[ownerLen : ownerLen+valueLen]
		if binary.BigEndian.Uint64(slot) == ownerOf(s) && [slotLen]byte(slot) == slotOf(s, value) {
			return File{object.Digest(value), value[valueLen-1]}, true
		}
	}
	return File{}, false
}

// Remember notes a file's digest, unless its metadata cannot be trusted to show a change.
func (f *Files) Remember(s disk.Stat, file File) {
	if f == nil || max(s.Mtime, s.Ctime) >= f.settled {
		return
	}
	f.opening.Do(f.openWriter)
	if f.writer < 0 || f.untrusted[s.Dev] {
		return
	}
	pair := readPair(f.writer, s)
	first, second := binary.BigEndian.Uint64(pair[:]), binary.BigEndian.Uint64(pair[slotLen:])
	var useSecond bool
	switch owner := ownerOf(s); {
	case first == owner, first == 0:
	case second == owner, second == 0:
		useSecond = true
	default:
		useSecond = f.settled>>20&1 == 1 // either will do, but not always the same
	}
	offset := pairOffset(s)
	if useSecond {
		offset += slotLen
	}
	slot := slotOf(s, append(file.Digest[:], file.Marks))
	_, _ = unix.Pwrite(f.writer, slot[:], offset) // at worst the file is read again
}

func (f *Files) openWriter() {
	var err error
	if f.untrusted, err = untrustedDevices(); err == nil && durable.MkdirAll(filepath.Dir(f.path), 0o700) == nil {
		f.writer, _ = unix.Open(f.path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	}
}
