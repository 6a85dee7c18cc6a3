package convert

import (
	"bytes"
	"context"
	"sync"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/observe"
)

// noteOddInput counts the records that spreadsheets hold beside their data, such as a row
// of units or totals. They stay cases, since either input may be meant.
func (p *plan) noteOddInput(input canon.Value, at feed.Place, ordinal int) {
	switch {
	case len(input) > len(`"Grand totals:"`):
	case string(input) == `""`, input.Kind() == canon.Null:
		p.emptyInputs.add(at, ordinal)
	case input.Kind() == canon.Text:
		switch string(bytes.ToLower(bytes.Trim(input, `" :`))) {
		case "total", "totals", "subtotal", "grand total", "grand totals":
			p.totals.add(at, ordinal)
		}
	}
}

// A tally counts records and remembers the first. It is safe for concurrent use.
type tally struct {
	mutex          sync.Mutex
	count, ordinal int
	first          feed.Place
}

func (t *tally) add(at feed.Place, ordinal int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.count++
	if t.count == 1 || ordinal < t.ordinal {
		t.first, t.ordinal = at, ordinal
	}
}

func (t *tally) warn(ctx context.Context, what string) {
	if t.count > 0 {
		observe.Warnf(ctx, "%v: %s, but it is a case like the others (%d such in all)", t.first, what, t.count)
	}
}
