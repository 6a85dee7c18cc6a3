package result

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/cases/run/profile"
)

// Round matches the replies of one start of an evaluator with what it was asked,
// which may come from several sheets. It is for one goroutine at a time.
type Round struct {
	asked   map[uuid.UUID]*askedCase
	entries []Entry
}

type askedCase struct {
	sheet   *Sheet
	row     *row
	repeats []askedRepeat
}

type askedRepeat struct {
	number   int
	bindings []*profile.Binding
}

// Entry is a result as it was entered in a sheet.
type Entry struct {
	CaseID uuid.UUID `json:"case_id"`
	Result
}

// Entered is what came of a reply. It is valid until the next one.
type Entered struct {
	Sheet   *Sheet
	Entries []Entry
	Opened  int // of those, the ones for which there was nothing before
	Final   int // of those, the first valid ones, which no later line can put right

	Fault      error // what is wrong with the line
	Unscorable error // why its value, though valid, has no score
}

// Ask notes that a sample is being sent, and returns the bindings that it wants.
func (r *Round) Ask(sheet *Sheet, sample Sample) []*profile.Binding {
	id := sheet.rows[sample.Row].ID
	if c := r.asked[id]; c == nil || c.sheet != sheet {
		r.add(sheet)
	}
	c := r.asked[id]
	bindings := sheet.Wanted(sample)
	c.repeats = append(c.repeats, askedRepeat{sample.Repeat, bindings})
	return bindings
}

func (r *Round) add(sheet *Sheet) {
	if r.asked == nil {
		r.asked = make(map[uuid.UUID]*askedCase, sheet.Len())
	}
	cases, repeats := make([]askedCase, sheet.Len()), make([]askedRepeat, sheet.Len()*sheet.repeats)
	for i := range cases {
		cases[i] = askedCase{sheet, &sheet.rows[i], repeats[i*sheet.repeats:][:0:sheet.repeats]}
		r.asked[sheet.rows[i].ID] = &cases[i]
	}
}

// Forget ends the asking of a sheet's cases.
func (r *Round) Forget(sheet *Sheet) {
	for i := range sheet.rows {
		if c := r.asked[sheet.rows[i].ID]; c != nil && c.sheet == sheet {
			delete(r.asked, sheet.rows[i].ID)
		}
	}
}

// Enter puts a reply in the sheet of its case. A faulty one becomes that case's error, and keeps its output.
// One about a case of a sheet that was not asked, being answered already, is passed over.
func (r *Round) Enter(reply *Reply) Entered {
	if !reply.HasCase {
		return Entered{Fault: reply.Fault}
	}
	c := r.asked[reply.CaseID]
	if c == nil {
		return Entered{Fault: fmt.Errorf("case %s is not in this chunk", reply.CaseID)}
	}
	if len(c.repeats) == 0 {
		return Entered{}
	}
	c.sheet.mu.Lock()
	defer c.sheet.mu.Unlock()
	repeat := c.repeatFor(reply)
	targets := c.targets(reply, repeat)
	e := Entered{Sheet: c.sheet, Entries: r.entries[:0], Fault: reply.Fault}
	result := reply.Result
	result.Repeat = repeat.number
	if reply.Fault != nil {
		result.Value, result.Unit = nil, ""
		result.fail(fmt.Errorf("refused: %w", reply.Fault))
	}
	for _, binding := range targets {
		if c.enter(&e, binding, result, reply.Fault != nil) {
			result.Output, result.NullOutput, result.Usage, result.JudgeUsage = nil, false, nil, nil // kept once
		}
	}
	if e.Fault != nil {
		e.Fault = fmt.Errorf("case %s: %w", reply.CaseID, e.Fault)
	}
	r.entries = e.Entries
	return e
}

// repeatFor returns the repeat that a reply names, or else the case's next unanswered one.
func (c *askedCase) repeatFor(reply *Reply) askedRepeat {
	if reply.HasRepeat {
		i := slices.IndexFunc(c.repeats, func(a askedRepeat) bool { return a.number == reply.Repeat })
		if i >= 0 {
			return c.repeats[i]
		}
		reply.refuse(fmt.Errorf("it was not sent with repeat %d", reply.Repeat))
	}
	for _, wanted := range []state{open, refused} {
		for _, repeat := range c.repeats {
			if c.lacks(repeat, reply.BindingID, wanted) {
				return repeat
			}
		}
	}
	return c.repeats[len(c.repeats)-1]
}

// lacks reports whether a repeat has that binding in that state, or any binding if the case has none of that id.
func (c *askedCase) lacks(repeat askedRepeat, bindingID string, wanted state) bool {
	_, known := c.row.Binding(bindingID)
	return slices.ContainsFunc(repeat.bindings, func(b *profile.Binding) bool {
		return (!known || b.ID == bindingID) && c.slot(repeat.number, b).state == wanted
	})
}

func (c *askedCase) slot(repeat int, b *profile.Binding) *slot {
	j, _ := c.row.Binding(b.ID)
	return &c.row.repeat(repeat)[j]
}

// targets returns the bindings that a reply is about. An error or an abstention that names
// none is about all that were asked for. One that had its result before this round is passed over.
func (c *askedCase) targets(reply *Reply, repeat askedRepeat) []*profile.Binding {
	if reply.BindingID == "" {
		if len(repeat.bindings) > 1 && reply.Outcome == profile.Completed {
			reply.refuse(errors.New("it has several bindings, so its results need a binding_id"))
		}
		return repeat.bindings
	}
	j, known := c.row.Binding(reply.BindingID)
	if !known {
		reply.refuse(fmt.Errorf("it has no binding %.64q", reply.BindingID))
		return repeat.bindings
	}
	if !slices.Contains(repeat.bindings, c.row.Bindings[j]) {
		return nil
	}
	return c.row.Bindings[j : j+1]
}

func (r *Reply) refuse(cause error) {
	if r.Fault == nil {
		r.Fault = cause
	}
}

// enter reports whether the result took the binding's slot.
func (c *askedCase) enter(e *Entered, binding *profile.Binding, r Result, faulty bool) bool {
	place := c.slot(r.Repeat, binding)
	if faulty && place.state != open {
		return false
	}
	e.Unscorable = r.score(binding)
	next := slot{r, answered}
	switch {
	case faulty:
		next.state = refused
	case place.state != answered:
		e.Final++
	default:
		e.Fault = fmt.Errorf("a second result for binding %q", binding.ID)
		if place.Outcome == profile.Error || place.Outcome == r.Outcome && bytes.Equal(place.Value, r.Value) {
			return false
		}
		next = *place
		next.fail(errors.New("refused: the evaluator gave two different results"))
	}
	if place.state == open {
		e.Opened++
	}
	c.sheet.put(place, next)
	e.Entries = append(e.Entries, Entry{c.row.ID, next.Result})
	return true
}
