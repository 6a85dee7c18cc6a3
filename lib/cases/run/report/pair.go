package report

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/scratch"
)

// item is a case of one run, without pointers so that it can be sorted on disk.
type item struct {
	hash     dataset.CaseHash
	id       uuid.UUID
	score    float64
	ordinal  int32
	position uint8 // of its status in profile.Statuses
	scored   bool
}

func (i *item) status() profile.Status { return profile.Statuses()[i.position] }

func (i *item) set(status profile.Status, score *float64) {
	i.position, i.scored = uint8(slices.Index(profile.Statuses(), status)), score != nil
	if i.scored {
		i.score = *score
	}
}

func (i *item) scoreOrNil() *float64 {
	if !i.scored {
		return nil
	}
	return new(i.score)
}

func (i *item) key() uint64 { return binary.BigEndian.Uint64(i.hash[:]) }

func byHash(a, b *item) int { return bytes.Compare(a.hash[:], b.hash[:]) }

// byContent keeps cases of equal content in the order of their run, so that duplicates are paired one by one.
func byContent(a, b *item) int { return cmp.Or(byHash(a, b), cmp.Compare(a.ordinal, b.ordinal)) }

// pair is a case that two runs share.
type pair struct{ a, b item }

func (p *pair) key() uint64 { return uint64(p.b.ordinal) }

func (p *pair) flipped() bool { return p.a.position != p.b.position }

func (p *pair) change() Change {
	switch {
	case !p.flipped() && profile.ToNanos(p.a.score) == profile.ToNanos(p.b.score):
		return unchanged
	case p.flipped() && p.b.status() == profile.Passed:
		return Fixed
	case p.flipped() && p.a.status() == profile.Passed:
		return Regressed
	}
	return Changed
}

// side is one run of a comparison.
type side struct {
	cases   Cases
	binding *profile.Binding // nil to compare whole cases
	items   *scratch.Sorter[item]
	meter   meter
}

func (s *side) load() error {
	return s.cases(Query{}, func(line Line) error {
		s.meter.add(line.Results)
		line = line.only(s.binding)
		one := item{hash: line.Hash, id: line.ID, ordinal: int32(line.Ordinal)}
		one.set(line.Status, line.Score)
		s.items.Add(one)
		return nil
	})
}

// only returns the line as if the case had no other binding, and passed from that binding's threshold.
// Its score is the mean over the repeats that the binding scored. For nil it returns the line as it is.
func (l Line) only(binding *profile.Binding) Line {
	if binding == nil {
		return l
	}
	all := l.Results
	l.Results, l.Repeats, l.Score, l.Status = nil, nil, nil, profile.Missing
	var sum profile.Nanos
	var scored int64
	for _, r := range all {
		if r.BindingID != binding.ID {
			continue
		}
		l.Results, l.Status = append(l.Results, r), profile.Errored
		if r.Score != nil {
			sum += profile.ToNanos(*r.Score)
			scored++
		}
	}
	if scored > 0 {
		l.Score, l.Status = new(sum.Mean(scored)), profile.Passed
		if sum < profile.ToNanos(binding.PassThreshold)*profile.Nanos(scored) {
			l.Status = profile.Failed
		}
	}
	return l
}

// join calls visit with each pair of cases of equal content, in the order of their hashes.
func join(a, b *scratch.Sorter[item], visit func(*pair)) error {
	nextA, stop := iter.Pull(a.Sorted())
	defer stop()
	var p pair
	var more bool
	p.a, more = nextA()
	for p.b = range b.Sorted() {
		for more && byHash(&p.a, &p.b) < 0 {
			p.a, more = nextA()
		}
		if more && p.a.hash == p.b.hash {
			visit(&p)
			p.a, more = nextA()
		}
	}
	return errors.Join(a.Err(), b.Err())
}
