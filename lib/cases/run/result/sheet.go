package result

import (
	"fmt"
	"sync/atomic"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
)

// Sheet collects the results of one chunk, over one or more rounds of asking.
// Only Taken may be called beside its other methods.
type Sheet struct {
	scorecard   profile.Scorecard
	rows        []row
	byID        map[uuid.UUID]int
	parser      canon.Parser
	outputBytes int
	taken       atomic.Int64
}

type row struct {
	Key
	profile.Assignment
	slots []slot // one for each binding
}

type slot struct {
	Result
	state state
}

type state uint8

const (
	open      state = iota
	fresh           // answered in this round
	kept            // answered before this round, so a further answer is passed over
	contested       // given different answers in this round, so neither counts
)

func (s *slot) answered() bool { return s.state == fresh || s.state == kept }

// NewSheet returns a sheet with room for that many cases.
func NewSheet(scorecard profile.Scorecard, cases int) *Sheet {
	return &Sheet{
		scorecard: scorecard, rows: make([]row, 0, cases), byID: make(map[uuid.UUID]int, cases),
		parser: canon.Parser{MaxDepth: MaxDepth},
	}
}

// Add appends the chunk's next case.
func (s *Sheet) Add(key Key, a profile.Assignment) {
	s.byID[key.ID] = len(s.rows)
	s.rows = append(s.rows, row{key, a, make([]slot, len(a.Bindings))})
}

// Len is the number of cases.
func (s *Sheet) Len() int { return len(s.rows) }

// Key identifies case i.
func (s *Sheet) Key(i int) Key { return s.rows[i].Key }

// Wanted returns the bindings to ask a worker for: none once case i has an
// answer for each required binding, and otherwise all that lack one.
func (s *Sheet) Wanted(i int) (bindings []*profile.Binding) {
	r, needed := &s.rows[i], false
	for j, b := range r.Bindings {
		if !r.slots[j].answered() {
			bindings, needed = append(bindings, b), needed || b.Required
		}
	}
	if !needed {
		return nil
	}
	return bindings
}

// Unanswered counts the cases that have wanted bindings.
func (s *Sheet) Unanswered() (count int) {
	for i := range s.rows {
		if s.Wanted(i) != nil {
			count++
		}
	}
	return count
}

// Keep enters a result that was accepted earlier.
func (s *Sheet) Keep(id uuid.UUID, r Result) error {
	_, place, err := s.find(id, r.BindingID)
	if err == nil {
		err = s.reserve(r)
	}
	if err == nil {
		*place = slot{r, kept}
	}
	return err
}

// EndRound makes the answers so far final, and returns how many the round brought.
func (s *Sheet) EndRound() (answers int) {
	for _, r := range s.rows {
		for j := range r.slots {
			switch place := &r.slots[j]; place.state {
			case fresh:
				place.state = kept
				answers++
			case contested:
				*place = slot{}
			}
		}
	}
	return answers
}

// find lets a result leave out its binding when the worker was asked for only one.
func (s *Sheet) find(id uuid.UUID, bindingID string) (*profile.Binding, *slot, error) {
	i, ours := s.byID[id]
	if !ours {
		return nil, nil, fmt.Errorf("case %s is not in this chunk", id)
	}
	r := &s.rows[i]
	j, known := r.Binding(bindingID)
	if bindingID == "" {
		asked := 0
		for k := range r.slots {
			if r.slots[k].state != kept {
				j, asked = k, asked+1
			}
		}
		if asked > 1 {
			return nil, nil, fmt.Errorf("case %s has several bindings, so its results need a binding_id", id)
		}
	} else if !known {
		return nil, nil, fmt.Errorf("case %s has no binding %.64q", id, bindingID)
	}
	return r.Bindings[j], &r.slots[j], nil
}

// reserve keeps the chunk's outputs within one object.
func (s *Sheet) reserve(r Result) error {
	const framing = 256 // a generous share of the object's other text
	if r.Output == nil {
		return nil
	}
	total := s.outputBytes + len(r.Output) + len(r.BindingID) + framing
	if total > ref.MaxOutputBytes {
		return fmt.Errorf("the chunk's outputs would pass %d MiB; use a smaller --chunk-size", ref.MaxOutputBytes>>20)
	}
	s.outputBytes = total
	return nil
}
