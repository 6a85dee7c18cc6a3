package plan

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/scratch"
)

// matcher pairs the cases of a new run with the results of an earlier one by
// sorting both on disk, so that its memory does not grow with either.
type matcher struct {
	spool   *scratch.File // each earlier case's scored results
	entries *scratch.Sorter[entry]
	matches *scratch.Sorter[match] // one for each new case, by ordinal
}

// span is a part of the spool.
type span struct{ offset, size int64 }

type match struct {
	ordinal int
	span
}

// entry is a case of either run. Among those of one hash the stand-ins sort
// first; then each earlier case comes just before the new case of its id.
type entry struct {
	hash dataset.CaseHash
	id   uuid.UUID
	role role
	match
}

type role uint8

const (
	standIn     role = iota // an earlier case, for new cases of its hash that have another id
	plannedCase             // an earlier case, whether or not it was answered
	answeredCase
	newCase
)

func (e *entry) key() uint64 { return binary.BigEndian.Uint64(e.hash[:]) }

func compareEntries(a, b *entry) int {
	if order := bytes.Compare(a.hash[:], b.hash[:]); order != 0 {
		return order
	}
	return cmp.Or(bytes.Compare(a.id[:], b.id[:]), cmp.Compare(a.role, b.role), cmp.Compare(a.offset, b.offset))
}

func newMatcher() (*matcher, error) {
	space := new(scratch.Space)
	spool, err := space.Create()
	ordinal := func(m *match) uint64 { return uint64(m.ordinal) }
	return &matcher{spool, scratch.NewKeyedSorter(space, (*entry).key, compareEntries), scratch.NewKeyedSorter(space, ordinal, nil)}, err
}

func (m *matcher) close() {
	m.entries.Close()
	m.matches.Close()
	_ = m.spool.Close()
}

// match prefers the earlier case of the same id, even one without a score, so
// that repeated samples of one question keep their own results.
func (m *matcher) match(ctx context.Context, from, to *Plan) error {
	answered, err := m.addResults(ctx, from)
	if err == nil && answered < from.Run.CaseCount {
		err = m.addCases(ctx, from, plannedCase)
	}
	if err == nil {
		err = m.addCases(ctx, to, newCase)
	}
	if err != nil {
		return err
	}
	var anyID, sameID entry
	for e := range m.entries.Sorted() {
		switch {
		case e.role == standIn:
			anyID = e
		case e.role != newCase:
			sameID = e
		case sameID.hash == e.hash && sameID.id == e.id:
			m.matches.Add(match{e.ordinal, sameID.span})
		case anyID.hash == e.hash:
			m.matches.Add(match{e.ordinal, anyID.span})
		default:
			m.matches.Add(e.match)
		}
	}
	return errors.Join(m.entries.Err(), m.matches.Err())
}

func (m *matcher) addCases(ctx context.Context, p *Plan, as role) error {
	return p.Scan(ctx, p.dataset.All(), func(ordinal int, c *dataset.Case) error {
		m.entries.Add(entry{c.Hash, c.ID, as, match{ordinal: ordinal}})
		return nil
	})
}

// addResults returns the number of cases that have any.
func (m *matcher) addResults(ctx context.Context, from *Plan) (answered int, err error) {
	spool, offset := bufio.NewWriterSize(m.spool, 64<<10), int64(0)
	var text []byte
	add := func(recorded catalog.Recorded) error {
		cases, err := from.Results(ctx, &recorded.Record)
		if err != nil {
			return err
		}
		answered += len(cases)
		for _, c := range cases {
			at := match{span: span{offset: offset}}
			if scored := slices.DeleteFunc(c.Results, func(r result.Result) bool { return r.Outcome != profile.Completed }); len(scored) > 0 {
				if text, err = canon.Append(text[:0], scored); err != nil {
					return err
				}
				_, _ = spool.Write(text) // Flush reports a failure
				at.size, offset = int64(len(text)), offset+int64(len(text))
				m.entries.Add(entry{c.Hash, uuid.Nil, standIn, at})
			}
			m.entries.Add(entry{c.Hash, c.ID, answeredCase, at})
		}
		return nil
	}
	if err := from.catalog.Records(ctx, from.Run.ID, add); err != nil {
		return 0, err
	}
	return answered, spool.Flush()
}

// results returns what a match carries over.
func (m *matcher) results(found match) (results []result.Result, err error) {
	if found.size == 0 {
		return nil, m.matches.Err()
	}
	text := make(canon.Value, found.size)
	if _, err := m.spool.ReadAt(text, found.offset); err != nil {
		return nil, err
	}
	err = text.Decode(&results)
	for i := range results {
		results[i].Reused = true
	}
	return results, err
}
