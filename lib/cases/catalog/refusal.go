package catalog

import (
	"errors"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// Why a lease was refused or ended.
var (
	ErrClosed = errors.New("it takes no more objects")
	ErrClean  = errors.New("it is clean already")
	ErrLost   = errors.New("its lease lapsed or was revoked, so this process stopped without changing it")
)

// Held is the cause of a fault.Busy that waiting will end: another's lease, or a quarantine.
type Held struct {
	Until      Time
	Present    bool // the holder seems to be still at work
	Quarantine bool
}

func (h *Held) Error() string {
	switch {
	case h.Quarantine:
		return "it is in quarantine until " + h.Until.String() + ", because a write may still be under way"
	case h.Present:
		return "another process holds its lease until " + h.Until.String() + ", and may renew it"
	}
	return "a process that seems to have ended holds its lease until " + h.Until.String()
}

// refusal explains why a row that this transaction has locked could not be leased.
func (l *Lease) refusal(tx *tx, holder uuid.NullUUID) error {
	var (
		state                    string
		allowed, abandoned       bool
		leased, after, cleanedAt Time
	)
	_, err := tx.one(l.ledger.sql(`SELECT `+l.ledger.state+`, coalesce(`+l.allowed()+`, FALSE), `+l.ledger.abandoned+`,
		leased_until, cleanup_after, cleaned_at FROM {table} WHERE {id} = $1`), l.ID).
		scan(&state, &allowed, &abandoned, &leased, &after, &cleanedAt)
	held := &Held{Until: leased}
	switch {
	case err != nil:
		return err
	case allowed && holder.Valid:
		if held.Present, err = l.c.dialect.present(tx, holder.UUID); err != nil {
			return err
		}
	case !l.cleaning:
		return fault.Conflict.Errorf("%s is %s: %w", l, state, ErrClosed).WithHint("start a new one, under another id")
	case cleanedAt != 0:
		return fault.Conflict.Errorf("%s: %w", l, ErrClean)
	case abandoned && after != 0:
		held = &Held{Until: after, Quarantine: true}
	default:
		return fault.Conflict.Errorf("%s is %s, so its objects stay", l, state).
			WithHint("cleanup takes only what was given up before it was published")
	}
	return fault.Busy.Errorf("%s: %w", l, held).WithHint("run the same command again after that time, or add --wait")
}
