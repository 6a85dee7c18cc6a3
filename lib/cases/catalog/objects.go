package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

// Object is a key that a publication may write, recorded before it is written.
type Object struct {
	datasetformat.Slot
	Ref ref.Ref
	// Acknowledged is set when it was stored and read back under some lease.
	Acknowledged bool
}

// Checkpoint acknowledges stored and registers next in one
// transaction under the lease, setting Acknowledged on those of next that an earlier holder finished.
// The leaves among stored must continue the cursor without a gap.
func (l *Lease) Checkpoint(ctx context.Context, stored, next []Object) error {
	return l.fenced(ctx, "checkpoint", func(tx *tx) error {
		if err := l.acknowledge(tx, stored); err != nil {
			return err
		}
		return l.register(tx, next)
	})
}

func (l *Lease) register(tx *tx, objects []Object) error {
	rows := make([][]any, len(objects))
	for i, o := range objects {
		rows[i] = []any{l.ID, o.Ref.Key, o.Kind, o.Level, o.Start, o.End, asJSON(o.Ref)}
	}
	added, err := tx.insert(l.ledger.sql(`INSERT INTO {objects} ({parent}, object_key, kind, level, range_start, range_end, reference)`),
		rows, `ON CONFLICT DO NOTHING`)
	if err != nil || int(added) == len(objects) {
		return err
	}
	recorded, err := l.recorded(tx, `SELECT object_key, reference, acknowledged FROM {objects} WHERE {keys}`, objects)
	for i := range recorded {
		objects[i].Acknowledged = recorded[i]
	}
	return err
}

// recorded runs a statement that gives key, reference and acknowledgement for
// the rows {keys}, and requires that each object has an identical row.
func (l *Lease) recorded(tx *tx, query string, objects []Object) (acknowledged []bool, err error) {
	keys, places := make([]string, len(objects)), make(map[string]int, len(objects))
	for i, o := range objects {
		keys[i], places[o.Ref.Key] = o.Ref.Key, i
	}
	query, args := l.ledger.withKeys(query, l.ID, keys)
	acknowledged = make([]bool, len(objects))
	err = tx.each(query, args, func(scan scanner) error {
		var key, reference string
		var done bool
		if err := scan(&key, &reference, &done); err != nil {
			return err
		}
		if want, _ := asJSON(objects[places[key]].Ref).Value(); want == reference {
			acknowledged[places[key]] = done
			delete(places, key)
		}
		return nil
	})
	for _, o := range objects {
		if _, absent := places[o.Ref.Key]; absent && err == nil {
			return nil, fault.Conflict.Errorf("%s has recorded other content than %s for that place", l, o.Ref.Key).
				WithHint("give it up and start a new one")
		}
	}
	return acknowledged, err
}

func (l *Lease) acknowledge(tx *tx, objects []Object) error {
	var fresh []Object
	var passed datasetformat.Range
	var leaves int
	for _, o := range objects {
		if o.Acknowledged {
			continue
		}
		fresh = append(fresh, o)
		if o.Kind != l.ledger.leaf {
			continue
		}
		leaves++
		if leaves == 1 {
			passed.Start = o.Start
		} else if o.Start != passed.End {
			return l.gap(o.Range)
		}
		passed.End = o.End
	}
	if len(fresh) == 0 {
		return nil
	}
	_, err := l.recorded(tx, `UPDATE {objects} SET acknowledged = TRUE WHERE {keys} RETURNING object_key, reference, acknowledged`, fresh)
	if err != nil || leaves == 0 {
		return err
	}
	moved, err := tx.exec(l.ledger.sql(`UPDATE {table} SET `+l.ledger.advance+` WHERE {id} = $1 AND `+l.ledger.cursor+` = $2 AND $4 > 0`),
		l.ID, passed.Start, passed.End, leaves)
	if err == nil && moved == 0 {
		return l.gap(passed)
	}
	return err
}

func (l *Lease) gap(r datasetformat.Range) error {
	return fault.Conflict.Errorf("%s: the range %v does not continue what is acknowledged", l, r)
}

// publishable requires that roots are acknowledged and that no recorded key is outstanding.
func (l *Lease) publishable(tx *tx, roots ...ref.Ref) error {
	objects := make([]Object, len(roots))
	for i, root := range roots {
		objects[i].Ref = root
	}
	if _, err := l.recorded(tx, `SELECT object_key, reference, acknowledged FROM {objects} WHERE {keys}`, objects); err != nil {
		return err
	}
	var key string
	outstanding, err := tx.one(l.ledger.sql(`SELECT object_key FROM {objects} WHERE {parent} = $1 AND NOT acknowledged LIMIT 1`), l.ID).scan(&key)
	if outstanding && err == nil {
		return fault.Conflict.Errorf("%s cannot be published: %s is not acknowledged", l, key).WithHint("run the same command again")
	}
	return err
}

// withKeys expands {keys} to select the rows of those keys of one upload or run. The bounds
// are for PostgreSQL, which takes a new one to have few rows and would read them all.
func (g *ledger) withKeys(query string, id uuid.UUID, keys []string) (expanded string, args []any) {
	args = []any{id, slices.Min(keys), slices.Max(keys)}
	for _, key := range keys {
		args = append(args, key)
	}
	condition := "{parent} = $1 AND object_key BETWEEN $2 AND $3 AND object_key IN " + placeholders(4, len(keys))
	return g.sql(strings.Replace(query, "{keys}", condition, 1)), args
}
