package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
)

// due is the condition under which a row's recorded keys may be deleted.
func (g *ledger) due() string {
	return g.abandoned + " AND cleanup_after <= {now} AND cleaned_at IS NULL"
}

// due lists the rows that are ready for cleanup, oldest first.
func (c *Catalog) due(ctx context.Context, g *ledger) (ids []uuid.UUID, err error) {
	err = c.read(ctx, "list due cleanups", func(tx *tx) error {
		ids, err = collect(tx, self[uuid.UUID], g.sql(`SELECT {id} FROM {table} WHERE `+g.due()+` ORDER BY cleanup_after, {id}`))
		return err
	})
	return ids, err
}

// claimCleanup takes the lease on an abandoned row whose quarantine has passed.
func (c *Catalog) claimCleanup(ctx context.Context, g *ledger, id uuid.UUID) (*Lease, error) {
	return (&Lease{ID: id, c: c, ledger: g, cleaning: true}).take(ctx, "claim cleanup", nil)
}

// Record notes the key of a capability probe. With Settle and Unsettled it makes a Lease a blob.ProbeLog.
func (l *Lease) Record(ctx context.Context, probe ref.Ref) error {
	return l.fenced(ctx, "record probe", func(tx *tx) error {
		_, err := tx.exec(l.ledger.sql(`INSERT INTO {objects} ({parent}, object_key, kind, level, reference) VALUES ($1, $2, 'probe', 0, $3)`),
			l.ID, probe.Key, asJSON(probe))
		return err
	})
}

// Unsettled returns up to limit probes whose keys may still exist. No probe's
// key is ever published, so reading them needs no check of the lease.
func (l *Lease) Unsettled(ctx context.Context, limit int) (probes []ref.Ref, err error) {
	err = l.c.read(ctx, "list probes", func(tx *tx) error {
		probes, err = l.uncleaned(tx, `kind = 'probe'`, "", limit)
		return err
	})
	return probes, err
}

// Settle notes that a probe's key is deleted or was never ours.
func (l *Lease) Settle(ctx context.Context, probe ref.Ref) error { return l.MarkCleaned(ctx, probe) }

// Uncleaned authorises the deletion of up to limit recorded keys, in key order. It starts
// after the given key, so that a long cleanup does not pass over its cleaned rows again.
func (l *Lease) Uncleaned(ctx context.Context, after string, limit int) (refs []ref.Ref, err error) {
	err = l.fenced(ctx, "list keys to clean", func(tx *tx) error {
		refs, err = l.uncleaned(tx, l.ledger.sql(`EXISTS (SELECT 1 FROM {table} WHERE {id} = $1 AND `+l.ledger.due()+`)`), after, limit)
		return err
	})
	return refs, err
}

func (l *Lease) uncleaned(tx *tx, condition, after string, limit int) ([]ref.Ref, error) {
	return collect(tx, func(reference *ref.Ref) []any { return []any{asJSON(reference)} }, l.ledger.sql(`SELECT reference FROM {objects}
		WHERE {parent} = $1 AND object_key > $2 AND NOT cleaned AND `+condition+` ORDER BY object_key LIMIT $3`), l.ID, after, limit)
}

// MarkCleaned records that nothing is to delete these keys again.
func (l *Lease) MarkCleaned(ctx context.Context, refs ...ref.Ref) error {
	if len(refs) == 0 {
		return nil
	}
	keys := make([]string, len(refs))
	for i, reference := range refs {
		keys[i] = reference.Key
	}
	query, args := l.ledger.withKeys(`UPDATE {objects} SET cleaned = TRUE, acknowledged = (acknowledged OR kind = 'probe') WHERE {keys}`, l.ID, keys)
	return l.fenced(ctx, "mark keys cleaned", func(tx *tx) error {
		_, err := tx.exec(query, args...)
		return err
	})
}

// FinishCleanup gives the lease up, and reports whether every recorded key is cleaned.
func (l *Lease) FinishCleanup(ctx context.Context) (complete bool, err error) {
	err = l.fencedLast(ctx, "finish cleanup", func(tx *tx) error {
		rows, err := tx.exec(l.ledger.sql(`UPDATE {table} SET cleaned_at = {now} WHERE {id} = $1 AND `+l.ledger.due()+`
			AND NOT EXISTS (SELECT 1 FROM {objects} WHERE {parent} = $1 AND NOT cleaned)`), l.ID)
		complete = rows == 1
		return err
	})
	return complete, err
}
