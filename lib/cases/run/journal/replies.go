package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"bobr/lib/canon"
)

// Replies keeps a model's replies until their chunk is settled, so that one which never became a
// result, because the scorer stopped or was killed, is not bought again. It is safe for concurrent use.
//
// Each chunk has a file, whose entries are a newline, then "KEY START JSON".
type Replies struct {
	start *Start

	mu      sync.Mutex
	earlier map[int64]map[string]extent // by chunk and key, the replies that other starts kept
}

// maxReplyBytes is twice the longest response of a model. A longer entry is damage.
const maxReplyBytes = 8 << 20

type extent struct{ offset, size int64 }

// Replies reads nothing until a reply is looked for.
func (s *Start) Replies() *Replies {
	return &Replies{start: s, earlier: map[int64]map[string]extent{}}
}

func repliesPath(dir string, chunk int64) string {
	return filepath.Join(dir, "replies-"+strconv.FormatInt(chunk, 10))
}

// Keep records the reply to a call for the case of that ordinal. The call is all that decides the reply.
func (r *Replies) Keep(ordinal int64, call []byte, reply canon.Value) error {
	// The directory is not made again: once it is gone, the run has ended or is deleted.
	file, err := os.OpenFile(repliesPath(r.start.Dir, ordinal/r.start.ChunkSize), appendFlags, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n%s %s %s", nameOf(call), r.start.ID, []byte(reply))
	return errors.Join(err, file.Close())
}

// Take returns the reply that another start kept for the call, or nil. Each start gets it only
// once, so a command that makes the same call several times still gets several samples.
func (r *Replies) Take(ordinal int64, call []byte) canon.Value {
	chunk, key := ordinal/r.start.ChunkSize, nameOf(call)
	place, found := r.index(chunk)[key]
	if !found {
		return nil
	}
	claim, err := os.OpenFile(filepath.Join(r.start.Dir, "taken-"+r.start.ID.String()+"-"+key), appendFlags|os.O_EXCL, 0o666)
	if err != nil {
		return nil
	}
	_ = claim.Close() // nothing was written to it
	file, err := os.Open(repliesPath(r.start.Dir, chunk))
	if err != nil {
		return nil
	}
	defer file.Close()
	entry := make([]byte, place.size)
	if _, err := file.ReadAt(entry, place.offset); err != nil {
		return nil
	}
	// The file may have been dropped and begun again since it was indexed.
	if entryKey, _, reply := splitReply(entry); entryKey == key {
		return reply
	}
	return nil
}

// index reads a chunk's file once. It passes over damaged entries, whose calls are then made again.
func (r *Replies) index(chunk int64) map[string]extent {
	r.mu.Lock()
	defer r.mu.Unlock()
	if places, read := r.earlier[chunk]; read {
		return places
	}
	r.earlier[chunk] = nil
	file, err := os.Open(repliesPath(r.start.Dir, chunk))
	if err != nil {
		return nil
	}
	defer file.Close()
	places, lines := map[string]extent{}, bufio.NewReaderSize(file, maxReplyBytes)
	for offset := int64(0); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var entry []byte
		entry, err = lines.ReadSlice('\n')
		if key, start, reply := splitReply(entry); reply != nil && start != r.start.ID.String() {
			places[key] = extent{offset, int64(len(entry))}
		}
		offset += int64(len(entry))
	}
	r.earlier[chunk] = places
	return places
}

// splitReply returns a nil reply for an entry that is not whole.
func splitReply(entry []byte) (key, start string, reply canon.Value) {
	parts := bytes.SplitN(entry, []byte(" "), 3)
	if len(parts) < 3 {
		return "", "", nil
	}
	reply, err := canon.Parse(parts[2])
	if err != nil {
		return "", "", nil
	}
	return string(parts[0]), string(parts[1]), reply
}
