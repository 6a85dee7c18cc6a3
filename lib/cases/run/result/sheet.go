package result

import (
	"fmt"
	"sync"

	"github.com/google/uuid"

	"bobr/lib/cases/run/profile"
)

// Sheet collects the results of one chunk. Once its cases are added, it is safe for concurrent use.
type Sheet struct {
	scorecard profile.Scorecard
	repeats   int
	rows      []row
	byID      map[uuid.UUID]int

	mu          sync.Mutex
	changed     bool  // since it was last sealed or restored
	stored      Parts // the outputs that it no longer holds
	outputBytes int
	outputCount int
}

type row struct {
	Key
	profile.Assignment
	slots []slot // one for each binding, for one repeat after another
}

func (r *row) repeat(n int) []slot { return r.slots[n*len(r.Bindings):][:len(r.Bindings)] }

type slot struct {
	Result
	state state
}

type state uint8

const (
	open     state = iota
	refused        // an error made of a faulty line; a valid result may still replace it
	answered       // in this process, or in its journal
	restored       // from the catalog
)

// Sample is one repeat of one case of a sheet.
type Sample struct{ Row, Repeat int }

// NewSheet returns a sheet with room for that many cases.
func NewSheet(scorecard profile.Scorecard, cases, repeats int) *Sheet {
	return &Sheet{scorecard: scorecard, repeats: repeats, rows: make([]row, 0, cases), byID: make(map[uuid.UUID]int, cases)}
}

// Add appends the chunk's next case.
func (s *Sheet) Add(key Key, a profile.Assignment) {
	s.byID[key.ID] = len(s.rows)
	s.rows = append(s.rows, row{key, a, make([]slot, s.repeats*len(a.Bindings))})
}

// Len is the number of cases.
func (s *Sheet) Len() int { return len(s.rows) }

// Key identifies case i.
func (s *Sheet) Key(i int) Key { return s.rows[i].Key }

// Samples yields every repeat of every case, in order.
func (s *Sheet) Samples(yield func(Sample) bool) {
	for i := range len(s.rows) * s.repeats {
		if !yield(Sample{i / s.repeats, i % s.repeats}) {
			return
		}
	}
}

// Wanted returns the bindings to ask an evaluator for: none once the sample has
// an answer for each required binding, and otherwise all that lack one.
func (s *Sheet) Wanted(sample Sample) []*profile.Binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rows[sample.Row].wanted(sample.Repeat)
}

func (r *row) wanted(repeat int) (bindings []*profile.Binding) {
	slots := r.repeat(repeat)
	unanswered, needed := 0, false
	for j, b := range r.Bindings {
		if slots[j].state == open {
			unanswered++
			needed = needed || b.Required
		}
	}
	if !needed {
		return nil
	}
	if unanswered == len(slots) {
		return r.Bindings
	}
	for j, b := range r.Bindings {
		if slots[j].state == open {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

// Unanswered lists the samples that have wanted bindings, in order.
func (s *Sheet) Unanswered() (samples []Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sample := range s.Samples {
		if s.rows[sample.Row].wanted(sample.Repeat) != nil {
			samples = append(samples, sample)
		}
	}
	return samples
}

// Changed reports whether the sheet has results that it has not sealed.
func (s *Sheet) Changed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// OutputBytes is the size of the outputs that the sheet holds until it is sealed.
func (s *Sheet) OutputBytes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outputBytes
}

// Restore enters what the catalog has of this chunk. Its outputs stay where they are.
func (s *Sheet) Restore(record *Record) error {
	cases, err := record.Decode()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range cases {
		for _, r := range c.Results {
			_, place, err := s.find(c.ID, r)
			if err != nil {
				return err
			}
			*place = slot{r, restored}
		}
	}
	s.stored = record.Outputs
	return nil
}

// Keep enters a result from a journal or from another run, and scores its value again.
// It passes over one that the catalog has, and refuses one that does not fit the sheet.
func (s *Sheet) Keep(id uuid.UUID, r Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	binding, place, err := s.find(id, r)
	if err != nil || place.state == restored {
		return err
	}
	if err := r.score(binding); err != nil {
		return err
	}
	s.put(place, slot{r, answered})
	return nil
}

func (s *Sheet) find(id uuid.UUID, r Result) (*profile.Binding, *slot, error) {
	i, ours := s.byID[id]
	if !ours {
		return nil, nil, fmt.Errorf("case %s is not in this chunk", id)
	}
	j, known := s.rows[i].Binding(r.BindingID)
	if !known || r.Repeat < 0 || r.Repeat >= s.repeats {
		return nil, nil, fmt.Errorf("case %s has no binding %.64q in repeat %d", id, r.BindingID, r.Repeat)
	}
	return s.rows[i].Bindings[j], &s.rows[i].repeat(r.Repeat)[j], nil
}

func (s *Sheet) put(place *slot, value slot) {
	s.dropOutput(&place.Result)
	*place, s.changed = value, true
	if value.Output != nil {
		s.outputBytes += len(value.Output)
		s.outputCount++
	}
}

func (s *Sheet) dropOutput(r *Result) {
	if r.Output != nil {
		s.outputBytes -= len(r.Output)
		s.outputCount--
		r.Output = nil
	}
}
