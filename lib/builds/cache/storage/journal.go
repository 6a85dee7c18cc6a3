package storage

import (
	"bytes"
	"iter"
	"os"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/store"
	"bobr/lib/durable"
)

// The journal is two files of lines. When the newer one is full, it takes the place of the older.
const (
	journal, olderJournal = "runs", "runs.old"
	journalBytes          = 16 << 20
)

// Note appends a line to the journal, if it can. Only its owner can read that.
func (s Store) Note(line []byte) {
	fd, err := s.openNote(journal, unix.O_WRONLY|unix.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer unix.Close(fd)                                 //nolint:errcheck // a lost note harms nothing
	_, _ = unix.Write(fd, append([]byte{'\n'}, line...)) // the newline comes first, to end a line that was cut off
	var opened, named unix.Stat_t
	if unix.Fstat(fd, &opened) != nil || opened.Size < journalBytes || lockBriefly(fd) != nil {
		return
	}
	if path := s.in(store.CacheNotes, journal); unix.Stat(path, &named) == nil && named.Ino == opened.Ino {
		_ = durable.Replace(path, s.in(store.CacheNotes, olderJournal))
	}
}

// Notes returns the lines of the journal, the newest first. Some may be cut off.
func (s Store) Notes() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, name := range []string{journal, olderJournal} {
			text, _ := os.ReadFile(s.in(store.CacheNotes, name))
			for len(text) > 0 {
				start := bytes.LastIndexByte(text, '\n')
				if !yield(text[start+1:]) {
					return
				}
				text = text[:max(start, 0)]
			}
		}
	}
}
