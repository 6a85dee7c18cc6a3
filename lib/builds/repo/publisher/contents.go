package publisher

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
)

// contents are the four metadata values of a slot.
type contents struct {
	builds, reuses repoformat.Index
	objects, files repoformat.List
}

// values follows the order of repoformat.Slot.Metadata.
func (c contents) values() [4][]byte { return [4][]byte{c.builds, c.reuses, c.objects, c.files} }

// lists are the slot's content, by the namespace that holds it.
func (c contents) lists() map[repoformat.Namespace]repoformat.List {
	return map[repoformat.Namespace]repoformat.List{repoformat.Objects: c.objects, repoformat.Files: c.files}
}

func (c contents) slot() repoformat.Slot {
	return repoformat.Slot{
		Build: sha256.Sum256(c.builds), Reuse: sha256.Sum256(c.reuses),
		ObjectList: sha256.Sum256(c.objects), FileList: sha256.Sum256(c.files),
	}
}

func loadContents(ctx context.Context, load func(context.Context, repoformat.Key) ([]byte, error), slot repoformat.Slot) (_ contents, err error) {
	var values [4][]byte
	for i, key := range slot.Metadata() {
		if values[i], err = load(ctx, key); err != nil {
			return contents{}, err
		}
	}
	return contents{values[0], values[1], values[2], values[3]}, nil
}

// over merges c with older contents; for each key, c's candidates come first.
func (c contents) over(older contents) contents {
	merge := func(newer, older repoformat.Index) repoformat.Index {
		return repoformat.NewIndex(slices.AppendSeq(slices.Collect(newer.All()), older.All()))
	}
	return contents{
		merge(c.builds, older.builds), merge(c.reuses, older.reuses),
		c.objects.Union(older.objects), c.files.Union(older.files),
	}
}

func (c contents) checkSize() error {
	for _, value := range c.values() {
		if len(value) > repoformat.MaxMetadata {
			return fault.Invalid.Errorf("an index or list of the slot would exceed 1 GiB").WithHint("start a new slot with --add-slot or --rotate")
		}
	}
	return nil
}

func (c contents) checkClosed() error {
	for _, index := range []repoformat.Index{c.builds, c.reuses} {
		for record := range index.All() {
			if _, listed := c.objects.Find(record.Object); !listed {
				return fault.Invalid.Errorf("the candidate maps a key to %s, which its slot does not list", record.Object)
			}
		}
	}
	return nil
}

// metadata finds indexes and lists among those just made before it asks the repository, which may have lost them.
type metadata struct {
	state
	made map[repoformat.Key][]byte
}

func newMetadata(s state) metadata { return metadata{s, map[repoformat.Key][]byte{}} }

func (m metadata) add(c contents) {
	for i, key := range c.slot().Metadata() {
		m.made[key] = c.values()[i]
	}
}

func (m metadata) load(ctx context.Context, key repoformat.Key) ([]byte, error) {
	if value, ok := m.made[key]; ok {
		return value, nil
	}
	value, err := m.Metadata(ctx, key)
	if errors.Is(err, fault.Missing) {
		err = fault.Corrupt.Errorf("the master names %v", err).WithHint("restore that key from a reader's repository-cache, or give the slot up with --rotate --retention 0")
	}
	return value, err
}
