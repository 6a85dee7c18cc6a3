package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"bobr/lib/canon"
	"bobr/lib/cases/run/result"
)

// An entry is a newline, the CRC-32 of its JSON in hex, a space and the JSON.
// The newline comes first, so that an entry which was cut short cannot spoil the next.
const (
	checksumBytes = 8
	maxEntryBytes = 2 * result.MaxOutputBytes
)

// AppendEntry appends an entry as it lies in a journal.
func AppendEntry(dst []byte, e *result.Entry) []byte {
	start := len(dst) + 1
	dst = e.AppendJSON(append(dst, "\n00000000 "...))
	sum := checksum(dst[start+checksumBytes+1:])
	copy(dst[start:], sum[:])
	return dst
}

func checksum(text []byte) (digits [checksumBytes]byte) {
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(text))
	hex.Encode(digits[:], sum[:])
	return digits
}

// Append adds entries that AppendEntry made to a chunk's file.
func (j *Journal) Append(chunk int, entries []byte) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	file, err := j.create(j.chunkPath(chunk))
	if err != nil {
		return err
	}
	_, err = file.Write(entries)
	return errors.Join(err, file.Close())
}

// Replay calls visit with each whole entry of a chunk's file, oldest first.
func (j *Journal) Replay(chunk int, visit func(result.Entry)) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	file, err := os.Open(j.chunkPath(chunk))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return readEntries(file, visit)
}

// Drop deletes the files of a chunk that has been settled. One that stays goes with its run.
func (j *Journal) Drop(chunk int) {
	if j != nil {
		j.mu.Lock()
		path := j.chunkPath(chunk)
		j.mu.Unlock()
		_ = os.Remove(path)
		_ = os.Remove(repliesPath(j.dir, int64(chunk)))
	}
}

// readEntries passes over damaged text, whose cases are then evaluated again.
func readEntries(r io.Reader, visit func(result.Entry)) error {
	lines := bufio.NewReaderSize(r, maxEntryBytes)
	for {
		line, err := lines.ReadSlice('\n')
		if entry, whole := decode(bytes.TrimSuffix(line, []byte("\n"))); whole {
			visit(entry)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func decode(line []byte) (entry result.Entry, whole bool) {
	written, text, _ := bytes.Cut(line, []byte(" "))
	if sum := checksum(text); !bytes.Equal(written, sum[:]) {
		return entry, false
	}
	err := canon.Unmarshal(text, &entry)
	return entry, err == nil && bytes.Equal(entry.AppendJSON(nil), text)
}
