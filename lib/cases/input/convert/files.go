package convert

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// files reads one file after another. Each is opened when its turn comes, so that any
// number of them need only a few descriptors.
type files struct {
	paths []string
	open  func(path string) (table, error)
	warn  func(format string, args ...any)

	fields  []canon.Value // beside the records of each file, if they were read ahead
	current int           // the file being read
	started bool          // it has given a record

	mutex  sync.Mutex    // Close may come while a read is blocked
	tables map[int]table // the open files, by position in paths
	closed bool
}

// start opens the first file and returns the fields beside its records. Fields must be
// known before the first case, so if every file has some, all are read ahead. Where they
// differ, the one field source_fields lists those of each.
func (fs *files) start(allHaveFields bool) (canon.Value, error) {
	fs.tables = map[int]table{}
	first, err := fs.table(0)
	if err != nil || !allHaveFields {
		return first.Fields, err
	}
	var each []canon.Value
	for i, path := range fs.paths {
		t, err := fs.table(i)
		if err != nil {
			return nil, err
		}
		each = append(each, t.Fields)
		if i > 0 && canReopen(path) {
			fs.release(i)
		}
	}
	fs.fields = each
	if slices.ContainsFunc(each, func(v canon.Value) bool { return !bytes.Equal(v, first.Fields) }) {
		return canon.Marshal(map[string]any{"source_fields": each})
	}
	return first.Fields, nil
}

func canReopen(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
}

// table returns file i, opening it if need be.
func (fs *files) table(i int) (table, error) {
	fs.mutex.Lock()
	t, isOpen := fs.tables[i]
	fs.mutex.Unlock()
	if isOpen {
		return t, nil
	}
	t, err := fs.open(fs.paths[i])
	if err != nil {
		return t, err
	}
	fs.mutex.Lock()
	defer fs.mutex.Unlock()
	if fs.closed {
		return t, errors.Join(os.ErrClosed, t.file.Close())
	}
	fs.tables[i] = t
	if fs.fields != nil && !bytes.Equal(t.Fields, fs.fields[i]) {
		return t, fault.Invalid.Errorf("%s changed while it was being read", t.file.Name)
	}
	return t, nil
}

func (fs *files) release(i int) {
	fs.mutex.Lock()
	defer fs.mutex.Unlock()
	_ = fs.tables[i].file.Close() // it was only read
	delete(fs.tables, i)
}

// Next implements feed.Reader. One of several files may be without records, as shards often are.
func (fs *files) Next(c *feed.Chunk) error {
	for ; fs.current < len(fs.paths); fs.current++ {
		t, err := fs.table(fs.current)
		if err != nil {
			return err
		}
		if err := t.Next(c); !errors.Is(err, io.EOF) {
			fs.started = true
			return err
		}
		if !fs.started {
			if len(fs.paths) == 1 {
				return fault.Invalid.Errorf("%s", t.noRecords()).WithHint("a dataset needs at least one record")
			}
			fs.warn("%s", t.noRecords())
		}
		fs.release(fs.current)
		fs.started = false
	}
	return io.EOF
}

func (t table) noRecords() string {
	if t.columns != nil {
		return t.file.Name + " has only a header, and no records"
	}
	return t.file.Name + " has no records"
}

func (fs *files) Close() error {
	fs.mutex.Lock()
	defer fs.mutex.Unlock()
	for _, t := range fs.tables {
		_ = t.file.Close() // it was only read
	}
	fs.closed = true
	return nil
}
