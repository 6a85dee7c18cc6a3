package explain

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/durable"
)

const (
	// The records of a name share one of a few append-only files, so that ten
	// thousand builds cost 64 files and `why` reads one.
	shards = 64
	// A file is rewritten whenever its size doubles, keeping the last builds of each name.
	compactFrom = 256 << 10
	keepBuilds  = 8
	keepFor     = 365 * 24 * time.Hour
	// Records are buffered for this long, and then written together.
	writeDelay = time.Second
)

// Journal is the records of one store. It is safe for concurrent use, also by several processes.
type Journal struct {
	dir     string
	mu      sync.Mutex
	pending map[string][]byte // by file
	timer   *time.Timer
	loaded  map[string]map[string][][]byte // lines by file and name
	err     error
}

// Open returns the journal of the store at root. It touches nothing until it is used.
func Open(root string) *Journal {
	return &Journal{dir: filepath.Join(root, "explain"), pending: map[string][]byte{}, loaded: map[string]map[string][][]byte{}}
}

func (j *Journal) fileOf(name string) string {
	h := fnv.New32a()
	h.Write([]byte(name))
	return fmt.Sprintf("%s/%02d.jsonl", j.dir, h.Sum32()%shards)
}

// Add queues a record; Flush reports whether it was written.
func (j *Journal) Add(r *Record) {
	line, err := json.Marshal(r)
	file := j.fileOf(r.Name)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = errors.Join(j.err, err)
	// The line break comes first, so that a line torn by a crash harms no other.
	j.pending[file] = append(append(j.pending[file], '\n'), line...)
	if j.timer == nil {
		j.timer = time.AfterFunc(writeDelay, func() { _ = j.Flush() })
	}
}

// Flush writes what is queued, and returns the first failure so far.
func (j *Journal) Flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	if len(j.pending) > 0 && j.err == nil {
		j.err = j.writePending()
	}
	clear(j.pending)
	return j.err
}

func (j *Journal) writePending() error {
	if err := os.MkdirAll(j.dir, 0o775); err != nil {
		return err
	}
	lock, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	for file, lines := range j.pending {
		if err := appendLines(file, lines); err != nil {
			return err
		}
	}
	return nil
}

func appendLines(path string, lines []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o664)
	if err != nil {
		return err
	}
	before, err := file.Seek(0, unix.SEEK_END)
	if err == nil {
		_, err = file.Write(lines)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if after := before + int64(len(lines)); before > 0 && after > compactFrom && bits.Len64(uint64(after)) > bits.Len64(uint64(before)) {
		return compact(path)
	}
	return nil
}

func compact(path string) error {
	byName, err := readLines(path)
	if err != nil {
		return err
	}
	var kept []byte
	for _, lines := range byName {
		if last := parse(lines[len(lines)-1]); last != nil && time.Since(last.Finished) > keepFor {
			continue
		}
		for _, line := range lines[max(0, len(lines)-keepBuilds):] {
			kept = append(append(kept, '\n'), line...)
		}
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	return durable.ReplaceFile(path, kept, old.Mode())
}

func readLines(path string) (map[string][][]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	byName := map[string][][]byte{}
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		if rest, ok := bytes.CutPrefix(line, []byte(`{"name":"`)); ok {
			name, _, _ := bytes.Cut(rest, []byte(`"`))
			byName[string(name)] = append(byName[string(name)], line)
		}
	}
	return byName, nil
}

// parse returns nil for a torn line, and for one that a later version wrote.
func parse(line []byte) *Record {
	var r Record
	if json.Unmarshal(line, &r) != nil || r.Schema != recordSchema {
		return nil
	}
	return &r
}

// History returns the remembered builds of a name, the latest first.
func (j *Journal) History(name string) ([]*Record, error) {
	file := j.fileOf(name)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.loaded[file] == nil {
		byName, err := readLines(file)
		if err != nil {
			return nil, err
		}
		j.loaded[file] = byName
	}
	var history []*Record
	for _, line := range slices.Backward(j.loaded[file][name]) {
		if r := parse(line); r != nil {
			history = append(history, r)
		}
	}
	return history, nil
}
