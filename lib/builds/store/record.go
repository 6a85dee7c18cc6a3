package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// Record is the first writer's note on where an object came from. It enters no decision.
type Record struct {
	BuildKey object.BuildKey `json:"build_key"`
	RunID    string          `json:"run_id,omitempty"`
	Inputs   []object.Hash   `json:"inputs"`
}

// Record reads an object's record; ok is false if that is missing or damaged.
func (s *Store) Record(hash object.Hash) (record Record, ok bool) {
	data, err := os.ReadFile(s.RecordPath(hash))
	return record, err == nil && json.Unmarshal(data, &record) == nil
}

// record notes a use of the object, and stages its record unless one existed.
func (s *Store) record(p *Publication) (existed bool, err error) {
	path := s.RecordPath(p.Hash)
	if s.isStaged(path) || !errors.Is(disk.At(path).Touch(), fs.ErrNotExist) {
		return true, nil
	}
	text, err := encodeRecord(p)
	if err != nil {
		return false, err
	}
	staged, err := s.stage(func(path string) error { return disk.At(path).WriteFile(disk.Form{Mode: s.recordMode()}, text) })
	if err != nil {
		return false, err
	}
	markIndexed(staged)
	return false, s.enqueue(staged, path)
}

func encodeRecord(p *Publication) ([]byte, error) {
	key, inputs := object.BuildKey(p.Hash), []object.Hash{}
	if p.Built {
		key, inputs = p.Build, append(inputs, p.Inputs...)
	}
	return json.Marshal(struct {
		Schema   string          `json:"schema"`
		BuildKey object.BuildKey `json:"build_key"`
		Hash     object.Hash     `json:"object_hash"`
		RunID    string          `json:"run_id,omitempty"`
		Inputs   []object.Hash   `json:"inputs"`
	}{"bobr-object-record-v4", key, p.Hash, p.RunID, inputs})
}

// Use notes that an object was used now, as Publish does. The time of last use
// is the mtime of the record, since objects themselves keep the canonical time.
// A store that cannot be written to simply does not learn of it.
func (s *Store) Use(hash object.Hash) { _ = disk.At(s.RecordPath(hash)).Touch() }

// LastUse is when an object was last used or, if it has no record, admitted.
func (s *Store) LastUse(hash object.Hash) (time.Time, error) {
	if record, err := disk.At(s.RecordPath(hash)).Stat(); err == nil {
		return time.Unix(0, record.Mtime), nil
	}
	stat, err := disk.At(s.ObjectPath(hash)).Stat()
	return time.Unix(0, stat.Ctime), err
}
