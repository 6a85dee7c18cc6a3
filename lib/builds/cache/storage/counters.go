package storage

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// Counters are named totals, kept as lines of "NAME NUMBER" in one small file.
type Counters map[string]int64

// Bytes counts the disk space of the cache. It may be too high, until the next trim measures it.
const Bytes = "bytes"

const maxCountersBytes = 2048

// openNote opens a file in store.CacheNotes, making its directories if need be.
func (s Store) openNote(name string, flags int, mode uint32) (int, error) {
	path := s.in(store.CacheNotes, name)
	fd, err := unix.Open(path, flags|unix.O_CREAT|unix.O_CLOEXEC, mode)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	if err := store.MakeRoot(s.Dir); err != nil {
		return -1, err
	}
	_ = store.MakeAreaIn(s.Dir, store.CacheNotes)
	return unix.Open(path, flags|unix.O_CREAT|unix.O_CLOEXEC, mode)
}

// Counters reads the totals. What is missing or damaged counts as zero.
func (s Store) Counters() Counters {
	text, _ := os.ReadFile(s.in(store.CacheNotes, "counters"))
	return parseCounters(string(text))
}

func parseCounters(text string) Counters {
	counters := Counters{}
	for line := range strings.Lines(text) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		if count, err := strconv.ParseInt(digits, 10, 64); err == nil && object.IsPlainName(name) {
			counters[name] = count
		}
	}
	return counters
}

// Count adds to the totals and returns them, or nil if it could not. If the
// cache has grown past its size, a trim starts in the background.
func (s Store) Count(more Counters) Counters {
	totals, err := s.Update(func(totals Counters) {
		for name, count := range more {
			totals[name] += count
		}
	})
	if err != nil {
		return nil
	}
	if more[Bytes] > 0 && totals[Bytes] > s.MaxSize {
		s.startTrim()
	}
	return totals
}

// Update changes the totals under a lock, and returns them.
func (s Store) Update(change func(Counters)) (Counters, error) {
	fd, err := s.openNote("counters", unix.O_RDWR, 0o664)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // a lost count harms nothing
	if err := lockBriefly(fd); err != nil {
		return nil, err
	}
	buf := make([]byte, maxCountersBytes)
	oldLen, err := unix.Pread(fd, buf, 0)
	if err != nil {
		return nil, err
	}
	totals := parseCounters(string(buf[:oldLen]))
	change(totals)
	text := buf[:0]
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		text = append(strconv.AppendInt(append(append(text, name...), ' '), totals[name], 10), '\n')
	}
	for len(text) < oldLen { // one write, and no truncation
		text = append(text, '\n')
	}
	_, err = unix.Pwrite(fd, text, 0)
	return totals, err
}

// lockBriefly gives up on a holder that is stopped, rather than hold up a build.
func lockBriefly(fd int) error {
	pause := 50 * time.Microsecond
	for waited := time.Duration(0); ; waited += pause {
		err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || waited > lockWait {
			return err
		}
		time.Sleep(pause)
		pause = min(2*pause, 10*time.Millisecond)
	}
}
