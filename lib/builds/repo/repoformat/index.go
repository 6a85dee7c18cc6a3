package repoformat

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"slices"
	"sort"

	"bobr/lib/builds/object"
)

const (
	hashLen   = sha256.Size
	recordLen = 2 * hashLen
)

// CheckMetadata checks that data is the index or list that key names.
func CheckMetadata(key Key, data []byte) error {
	if len(data) > MaxMetadata {
		return invalid("larger than %d GiB", MaxMetadata>>30)
	}
	if err := CheckDigest(key, sha256.Sum256(data)); err != nil {
		return err
	}
	if key.Namespace == BuildIndexes || key.Namespace == ReuseIndexes {
		return Index(data).check()
	}
	return List(data).check()
}

// CheckDigest refuses an index or list whose SHA-256 is not the one in its key.
func CheckDigest(key Key, sum [32]byte) error {
	if sum != key.Hash {
		return invalid("its bytes do not have the digest that the master gives")
	}
	return nil
}

// List is a sorted set of hashes, searched in its encoded form.
type List []byte

// NewList encodes hashes, which it sorts; repeats are dropped.
func NewList[Of any](hashes []object.ID[Of]) List {
	slices.SortFunc(hashes, object.ID[Of].Compare)
	list := make(List, 0, len(hashes)*hashLen)
	for _, hash := range slices.Compact(hashes) {
		list = append(list, hash[:]...)
	}
	return list
}

// Len is the number of hashes.
func (l List) Len() int { return len(l) / hashLen }

// At returns hash i.
func (l List) At(i int) [32]byte { return [32]byte(l[i*hashLen:]) }

// All yields each position and hash.
func (l List) All() iter.Seq2[int, [32]byte] {
	return func(yield func(int, [32]byte) bool) {
		for i := 0; i < l.Len() && yield(i, l.At(i)); i++ {
		}
	}
}

// Find returns the position of hash.
func (l List) Find(hash [32]byte) (int, bool) {
	return sort.Find(l.Len(), func(i int) int { return bytes.Compare(hash[:], l[i*hashLen:(i+1)*hashLen]) })
}

// Union returns the hashes in either list.
func (l List) Union(other List) List {
	union := make(List, 0, len(l)+len(other))
	for len(l) > 0 && len(other) > 0 {
		order := bytes.Compare(l[:hashLen], other[:hashLen])
		if order > 0 {
			l, other = other, l
		}
		union, l = append(union, l[:hashLen]...), l[hashLen:]
		if order == 0 {
			other = other[hashLen:]
		}
	}
	return append(append(union, l...), other...)
}

// Without returns the hashes that other lacks.
func (l List) Without(other List) (rest List) {
	for _, hash := range l.All() {
		if _, found := other.Find(hash); !found {
			rest = append(rest, hash[:]...)
		}
	}
	return rest
}

func (l List) check() error {
	if len(l)%hashLen != 0 {
		return invalid("the list ends inside a hash")
	}
	for at := hashLen; at < len(l); at += hashLen {
		if bytes.Compare(l[at-hashLen:at], l[at:at+hashLen]) >= 0 {
			return invalid("the list is not strictly increasing at hash %d", at/hashLen)
		}
	}
	return nil
}

// Index maps build keys or reuse keys to candidates, searched in its encoded form.
type Index []byte

// Record is one candidate for a key.
type Record struct {
	Key    [32]byte
	Object object.Hash
}

// NewIndex encodes records, which it sorts by key. Those with one key keep their
// order, which is their priority; repeats are dropped.
func NewIndex(records []Record) Index {
	slices.SortStableFunc(records, func(a, b Record) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	index := make(Index, 0, len(records)*recordLen)
	var seen repeats
	for _, record := range records {
		if !seen.add(record) {
			index = append(append(index, record.Key[:]...), record.Object[:]...)
		}
	}
	return index
}

// Len is the number of records.
func (x Index) Len() int { return len(x) / recordLen }

func (x Index) at(i int) Record {
	return Record{[32]byte(x[i*recordLen:]), object.Hash(x[i*recordLen+hashLen:])}
}

// All yields the records in order.
func (x Index) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for i := 0; i < x.Len() && yield(x.at(i)); i++ {
		}
	}
}

// Lookup returns the candidates for key, best first.
func (x Index) Lookup(key [32]byte) (candidates []object.Hash) {
	i, _ := sort.Find(x.Len(), func(i int) int { return bytes.Compare(key[:], x[i*recordLen:i*recordLen+hashLen]) })
	for ; i < x.Len() && x.at(i).Key == key; i++ {
		candidates = append(candidates, x.at(i).Object)
	}
	return candidates
}

func (x Index) check() error {
	if len(x)%recordLen != 0 {
		return invalid("the index ends inside a record")
	}
	var seen repeats
	for i := range x.Len() {
		record := x.at(i)
		if bytes.Compare(record.Key[:], seen.first.Key[:]) < 0 {
			return invalid("the index is not sorted at record %d", i)
		}
		if seen.add(record) {
			return invalid("record %d of the index is a repeat", i)
		}
	}
	return nil
}

// repeats finds repeated records among sorted ones. Most keys have one record, and need no map.
type repeats struct {
	started bool
	first   Record
	others  map[object.Hash]bool
}

func (r *repeats) add(record Record) (repeated bool) {
	switch {
	case !r.started || record.Key != r.first.Key:
		*r = repeats{started: true, first: record}
		return false
	case record == r.first || r.others[record.Object]:
		return true
	case r.others == nil:
		r.others = map[object.Hash]bool{}
	}
	r.others[record.Object] = true
	return false
}

// Unique drops, in place, all but the first occurrence of each hash.
func Unique[Of any](hashes []object.ID[Of]) []object.ID[Of] {
	if len(hashes) < 2 {
		return hashes
	}
	seen := make(map[object.ID[Of]]bool, len(hashes))
	return slices.DeleteFunc(hashes, func(hash object.ID[Of]) bool {
		repeated := seen[hash]
		seen[hash] = true
		return repeated
	})
}
