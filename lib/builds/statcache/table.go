package statcache

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
)

// A table's file is the header, rows in byte order, and a CRC-32 of both. It is
// searched where it lies, so loading it costs one read.
const (
	header = "bobr-stat-cache-v1\n"
	keyLen = 6 * 8
	rowLen = keyLen + len(object.Digest{})
)

type row [rowLen]byte

// table is the object.Cache of one walk.
type table struct {
	file    string
	settled int64 // files changed at or after this time are not remembered
	rows    []byte
	used    []atomic.Bool
	hits    atomic.Int64
	mu      sync.Mutex
	learned []row
}

func rowOf(s disk.Stat) (r row) {
	for i, field := range [...]uint64{s.Ino, s.Dev, uint64(s.Size), uint64(s.Mode), uint64(s.Mtime), uint64(s.Ctime)} {
		binary.BigEndian.PutUint64(r[8*i:], field)
	}
	return r
}

func (r *row) device() uint64 { return binary.BigEndian.Uint64(r[8:]) }

// load takes an unreadable or damaged file for an empty one.
func (t *table) load() {
	data, _ := os.ReadFile(t.file)
	end := len(data) - crc32.Size
	if end < len(header) || string(data[:len(header)]) != header || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return
	}
	t.rows = data[len(header):end]
	t.used = make([]atomic.Bool, len(t.rows)/rowLen)
}

func (t *table) row(i int) *row { return (*row)(t.rows[i*rowLen:]) }

func (t *table) Lookup(s disk.Stat) (object.Digest, bool) {
	want := rowOf(s)
	i, found := sort.Find(len(t.used), func(i int) int { return bytes.Compare(want[:keyLen], t.row(i)[:keyLen]) })
	if !found {
		return object.Digest{}, false
	}
	t.used[i].Store(true)
	t.hits.Add(1)
	return object.Digest(t.row(i)[keyLen:]), true
}

func (t *table) Remember(s disk.Stat, digest object.Digest) {
	if max(s.Mtime, s.Ctime) >= t.settled {
		return
	}
	r := rowOf(s)
	copy(r[keyLen:], digest[:])
	t.mu.Lock()
	defer t.mu.Unlock()
	t.learned = append(t.learned, r)
}

// save writes the rows of the files that the walk met.
func (t *table) save(untrusted map[uint64]bool) error {
	rows := slices.DeleteFunc(t.learned, func(r row) bool { return untrusted[r.device()] })
	for i := range t.used {
		if t.used[i].Load() {
			rows = append(rows, *t.row(i))
		}
	}
	if len(rows) == 0 {
		return os.RemoveAll(t.file)
	}
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a[:], b[:]) })
	data := append(make([]byte, 0, len(header)+len(rows)*rowLen+crc32.Size), header...)
	for _, r := range slices.Compact(rows) {
		data = append(data, r[:]...)
	}
	return writePrivate(t.file, binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

func writePrivate(file string, data []byte) error {
	if err := durable.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return durable.ReplaceFile(file, data, 0o600)
}
