package repoformat

import (
	"math"
	"slices"

	"bobr/lib/fault"
)

// Action says how a publication changes the slots.
type Action string

// The actions.
const (
	Append  Action = "append"   // merge into the active slot, retiring its old state
	AddSlot Action = "add-slot" // seal the active slot and start a new one
	Rotate  Action = "rotate"   // start a new slot and retire the oldest current one
	Replace Action = "replace"  // start a new slot and retire all current ones
)

// Successor returns the payload that follows m when the action adds slot, or nil
// if nothing would change. Times are Unix seconds; the slot's serial is chosen here.
func (m *Master) Successor(action Action, slot Slot, now, retainUntil uint64) (*Payload, error) {
	next := &Payload{DataBaseURL: m.DataBaseURL, Format: Version, Previous: &m.Hash}
	next.Slots = slices.DeleteFunc(slices.Clone(m.Slots), func(s Slot) bool { return s.Expired(now) })
	current := m.Current()
	if action == Append && slot.Metadata() == current[0].Metadata() {
		if len(next.Slots) == len(m.Slots) {
			return nil, nil
		}
		return next, nil
	}
	if m.highestSerial() == math.MaxUint64 {
		return nil, invalid("the slot serials are used up")
	}
	for i, s := range next.Slots {
		newest, oldest := s.Serial == current[0].Serial, s.Serial == current[len(current)-1].Serial
		if action == Append && newest || action == Rotate && oldest || action == Replace && !s.Retired() {
			next.Slots[i].RetainUntil = &retainUntil
		}
	}
	slot.Serial = m.highestSerial() + 1
	next.Slots = append(next.Slots, slot)
	return next, nil
}

// First returns the payload of a new repository.
func First(slot Slot, dataBaseURL string) *Payload {
	slot.Serial = 1
	return &Payload{Slots: []Slot{slot}, DataBaseURL: dataBaseURL, Format: Version}
}

func (p *Payload) highestSerial() uint64 { return p.Slots[len(p.Slots)-1].Serial }

// Change lists what a candidate does to the slots.
type Change struct{ Added, Retired, Dropped []Slot }

// ChangeFrom describes how p follows old, which is nil before the first
// publication. It refuses whatever no action can produce at that Unix time.
func (p *Payload) ChangeFrom(old *Payload, now uint64) (Change, error) {
	if old == nil {
		if len(p.Slots) != 1 || p.Slots[0].Serial != 1 {
			return Change{}, refuse("is not a first publication: that has one slot, with serial 1")
		}
		return Change{Added: p.Slots}, nil
	}
	if p.DataBaseURL != old.DataBaseURL {
		return Change{}, refuse("changes the data base URL from %s to %s", old.DataBaseURL, p.DataBaseURL)
	}
	var change Change
	rest := p.Slots
	for _, was := range old.Slots {
		if len(rest) == 0 || rest[0].Serial != was.Serial {
			if !was.Expired(now) {
				return Change{}, refuse("drops slot %d, which has not expired", was.Serial)
			}
			change.Dropped = append(change.Dropped, was)
			continue
		}
		is := rest[0]
		rest = rest[1:]
		switch {
		case is.Metadata() != was.Metadata(), was.Retired() && (!is.Retired() || *is.RetainUntil != *was.RetainUntil):
			return Change{}, refuse("rewrites slot %d", was.Serial)
		case is.Retired() && !was.Retired():
			change.Retired = append(change.Retired, is)
		}
	}
	change.Added = rest
	return change, change.check(old)
}

func (c Change) check(old *Payload) error {
	current := old.Current()
	switch {
	case len(c.Added)+len(c.Retired)+len(c.Dropped) == 0:
		return refuse("changes nothing")
	case len(c.Added) > 1, len(c.Added) == 1 && (c.Added[0].Serial != old.highestSerial()+1 || c.Added[0].Retired()):
		return refuse("adds something other than one current slot with serial %d", old.highestSerial()+1)
	case len(c.Added) == 1 && len(c.Retired) == len(current): // Replace
	case len(c.Retired) > len(c.Added):
		return refuse("retires more slots than it adds")
	case len(c.Retired) == 1 && c.Retired[0].Serial != current[0].Serial && c.Retired[0].Serial != current[len(current)-1].Serial:
		return refuse("retires slot %d, which is neither the newest nor the oldest", c.Retired[0].Serial)
	}
	return nil
}

func refuse(format string, args ...any) error {
	return fault.Invalid.Errorf("the candidate "+format, args...).WithHint("make a new candidate with bobr-repo prepare")
}
