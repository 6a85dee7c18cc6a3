package plan

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/scratch"
)

// pairing says what a new run takes from an earlier one.
type pairing struct {
	content func(*dataset.Case) ref.Digest // equal for cases that may stand for each other
	wanted  func(*result.Result) bool
}

// matcher pairs the cases of a new run with the results of an earlier one by
// sorting both on disk, so that its memory does not grow with either.
type matcher struct {
	pairing
	spool    *scratch.File          // each earlier case's wanted results
	answered *scratch.Sorter[match] // where those lie, by ordinal
	entries  *scratch.Sorter[entry]
	matches  *scratch.Sorter[match] // one for each new case, by ordinal
}

// span is a part of the spool.
type span struct{ offset, size int64 }

type match struct {
	ordinal int
	span
}

// entry is a case of either run. Among those of one content, each earlier case comes just before the new case of its id.
type entry struct {
	content ref.Digest
	id      uuid.UUID
	role    role
	match
}

type role uint8

const (
	earlierCase role = iota
	newCase
)

func (e *entry) key() uint64 { return binary.BigEndian.Uint64(e.content[:]) }

func compareEntries(a, b *entry) int {
	return cmp.Or(bytes.Compare(a.content[:], b.content[:]), bytes.Compare(a.id[:], b.id[:]), cmp.Compare(a.role, b.role))
}

// eachMatch calls visit with each case of p, in order, and with the wanted results of its counterpart in from.
func (p *Plan) eachMatch(ctx context.Context, from *Plan, by pairing, visit func(int, *dataset.Case, []result.Entry) error) error {
	space := new(scratch.Space)
	spool, err := space.Create()
	if err != nil {
		return err
	}
	ordinal := func(m *match) uint64 { return uint64(m.ordinal) }
	m := &matcher{
		pairing: by, spool: spool, entries: scratch.NewKeyedSorter(space, (*entry).key, compareEntries),
		answered: scratch.NewKeyedSorter(space, ordinal, nil), matches: scratch.NewKeyedSorter(space, ordinal, nil),
	}
	defer m.close()
	if err := m.match(ctx, from, p); err != nil {
		return err
	}
	next, stop := iter.Pull(m.matches.Sorted())
	defer stop()
	return p.Scan(ctx, p.dataset.All(), func(ordinal int, c *dataset.Case) error {
		found, _ := next()
		results, err := m.results(found)
		if err != nil {
			return err
		}
		return visit(ordinal, c, results)
	})
}

func (m *matcher) close() {
	m.answered.Close()
	m.entries.Close()
	m.matches.Close()
	_ = m.spool.Close()
}

// match pairs cases one to one, so that one sample never becomes several. It prefers
// the earlier case of the same id, even one without results.
func (m *matcher) match(ctx context.Context, from, to *Plan) error {
	if err := m.addResults(ctx, from); err != nil {
		return err
	}
	if err := m.addCases(ctx, from, to); err != nil {
		return err
	}
	var content ref.Digest
	var spare, waiting []entry // of that content: the earlier and the new cases without a partner
	for e := range m.entries.Sorted() {
		if e.content != content {
			m.pairOff(spare, waiting)
			content, spare, waiting = e.content, spare[:0], waiting[:0]
		}
		switch last := len(spare) - 1; {
		case e.role == earlierCase:
			spare = append(spare, e)
		case last >= 0 && spare[last].id == e.id:
			m.matches.Add(match{e.ordinal, spare[last].span})
			spare = spare[:last]
		default:
			waiting = append(waiting, e)
		}
	}
	m.pairOff(spare, waiting)
	return errors.Join(m.answered.Err(), m.entries.Err(), m.matches.Err())
}

// pairOff gives the waiting cases the results of the spare ones, both in the order of their runs.
func (m *matcher) pairOff(spare, waiting []entry) {
	byOrdinal := func(a, b entry) int { return cmp.Compare(a.ordinal, b.ordinal) }
	spare = slices.DeleteFunc(spare, func(e entry) bool { return e.size == 0 })
	slices.SortFunc(spare, byOrdinal)
	slices.SortFunc(waiting, byOrdinal)
	for i, e := range waiting {
		if i < len(spare) {
			e.span = spare[i].span
		}
		m.matches.Add(e.match)
	}
}

func (m *matcher) addCases(ctx context.Context, from, to *Plan) error {
	next, stop := iter.Pull(m.answered.Sorted())
	defer stop()
	answered, more := next()
	err := from.Scan(ctx, from.dataset.All(), func(ordinal int, c *dataset.Case) error {
		e := entry{m.content(c), c.ID, earlierCase, match{ordinal: ordinal}}
		if more && answered.ordinal == ordinal {
			e.span = answered.span
			answered, more = next()
		}
		m.entries.Add(e)
		return nil
	})
	if err != nil {
		return err
	}
	return to.Scan(ctx, to.dataset.All(), func(ordinal int, c *dataset.Case) error {
		m.entries.Add(entry{m.content(c), c.ID, newCase, match{ordinal: ordinal}})
		return nil
	})
}

func (m *matcher) addResults(ctx context.Context, from *Plan) error {
	spool, offset := bufio.NewWriterSize(m.spool, 64<<10), int64(0)
	var text []byte
	err := from.catalog.Records(ctx, from.Run.ID, func(recorded catalog.Recorded) error {
		cases, err := from.Results(ctx, &recorded.Record)
		for _, c := range cases {
			text = append(text[:0], '[')
			for _, r := range c.Results {
				if m.wanted(&r) {
					text = (&result.Entry{CaseID: c.ID, Result: r}).AppendJSON(canon.AppendComma(text))
				}
			}
			if len(text) > 1 {
				size, _ := spool.Write(append(text, ']')) // Flush reports a failure
				m.answered.Add(match{c.Ordinal, span{offset, int64(size)}})
				offset += int64(size)
			}
		}
		return err
	})
	return cmp.Or(err, spool.Flush())
}

// results returns what a match carries over.
func (m *matcher) results(found match) (results []result.Entry, err error) {
	if found.size == 0 {
		return nil, m.matches.Err()
	}
	text := make(canon.Value, found.size)
	if _, err := m.spool.ReadAt(text, found.offset); err != nil {
		return nil, err
	}
	err = text.Decode(&results)
	return results, err
}
