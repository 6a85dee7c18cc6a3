package catalog

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

// Terms of a lease, in milliseconds as SQL adds them to {now}.
const (
	leaseTerm = "300000"
	// quarantine outlasts any write that began under a revoked lease, so that
	// no late PUT lands after cleanup has deleted its key.
	quarantine = "120000"
)

// releaseTimeout keeps an outage from delaying the report of it; the lease lapses anyway.
const releaseTimeout = 5 * time.Second

// ledger names the tables of one kind of publication, such as uploads. Each row
// of table has the columns storage_alias, binding_hash, generation,
// lease_owner, leased_until, cleanup_after and cleaned_at, and lists the keys
// that it may write in objects.
type ledger struct {
	noun            string // for messages
	table, id       string
	objects, parent string // a table like dataset_upload_objects, and its column for id

	state     string // expression: the status to show in a refusal
	writable  string // condition, besides never having been revoked
	abandoned string // condition, besides having been revoked: its objects are garbage
	renew     string // further assignments that each check of the lease makes, each led by a comma

	// leaf is the kind of object whose ranges cursor counts. advance assigns $3,
	// the new position, and may use $4, the number of objects passed.
	leaf            datasetformat.Kind
	cursor, advance string
}

// sql expands the ledger's names in a statement.
func (g *ledger) sql(query string) string {
	return strings.NewReplacer("{table}", g.table, "{id}", g.id, "{objects}", g.objects, "{parent}", g.parent).Replace(query)
}

// Lease is the right to change one upload or plan for a while. Each change
// proves it afresh, so a holder that slept past its lease changes nothing.
type Lease struct {
	ID      uuid.UUID // of the upload or run
	Alias   string
	Binding ref.Binding // of Alias, when the row was made

	c          *Catalog
	ledger     *ledger
	token      uuid.UUID
	generation int64
	cleaning   bool // it is for deleting objects, not for writing them
	cleared    bool
}

func (l *Lease) String() string { return l.ledger.noun + " " + l.ID.String() }

// claim takes the writer's lease, after running first, if given, in the same transaction.
func (c *Catalog) claim(ctx context.Context, g *ledger, id uuid.UUID, first ...func(*tx) error) (*Lease, error) {
	return (&Lease{ID: id, c: c, ledger: g}).take(ctx, "claim "+g.noun, first)
}

func (l *Lease) take(ctx context.Context, op string, first []func(*tx) error) (*Lease, error) {
	l.token = l.c.dialect.newToken()
	if err := l.c.hold(l.token); err != nil {
		return nil, fault.Local.Errorf("catalog %s: %s: %w", l.c, op, err)
	}
	err := l.c.write(ctx, op, func(tx *tx) error {
		for _, do := range first {
			if err := do(tx); err != nil {
				return err
			}
		}
		return l.acquire(tx)
	})
	if err != nil {
		// With a generation, the claim may have committed and only its reply be lost.
		l.cleared = l.generation == 0
		l.Release(ctx)
		return nil, err
	}
	return l, nil
}

// acquire reads the clock only once it has the row, since the wait for it may be long.
func (l *Lease) acquire(tx *tx) error {
	var holder uuid.NullUUID
	found, err := tx.one(l.ledger.sql(`SELECT storage_alias, binding_hash, lease_owner FROM {table} WHERE {id} = $1 {lock}`),
		l.ID).scan(&l.Alias, &l.Binding, &holder)
	if err != nil {
		return err
	}
	if !found {
		return fault.Missing.Errorf("catalog %s has no %s", l.c, l)
	}
	free := !holder.Valid || l.c.gone(holder.UUID)
	taken, err := tx.one(l.ledger.sql(`UPDATE {table}
		SET lease_owner = $2, leased_until = {now} + `+leaseTerm+`, generation = generation + 1
		WHERE {id} = $1 AND ($3 OR leased_until <= {now}) AND `+l.allowed()+` RETURNING generation`),
		l.ID, l.token, free).scan(&l.generation)
	if taken || err != nil {
		return err
	}
	return l.refusal(tx, holder)
}

// allowed is the condition under which the lease may be taken and kept.
func (l *Lease) allowed() string {
	if l.cleaning {
		return l.ledger.due()
	}
	return "cleanup_after IS NULL AND " + l.ledger.writable
}

// fenced runs do in a transaction that first proves and renews the lease.
func (l *Lease) fenced(ctx context.Context, op string, do func(*tx) error) error {
	return l.c.write(ctx, op, func(tx *tx) error {
		if _, err := tx.one(l.ledger.sql(`SELECT 1 FROM {table} WHERE {id} = $1 {lock}`), l.ID).scan(new(int)); err != nil {
			return err
		}
		rows, err := tx.exec(l.ledger.sql(`UPDATE {table} SET leased_until = {now} + `+leaseTerm+l.ledger.renew+`
			WHERE {id} = $1 AND lease_owner = $2 AND generation = $3 AND leased_until > {now} AND `+l.allowed()),
			l.ID, l.token, l.generation)
		if err != nil {
			return err
		}
		if rows == 0 {
			return fault.Busy.Errorf("%s: %w", l, ErrLost).WithHint("see its status, then run the same command again")
		}
		return do(tx)
	})
}

// Renew proves and extends the lease.
func (l *Lease) Renew(ctx context.Context) error {
	return l.fenced(ctx, "renew lease", func(*tx) error { return nil })
}

// clear gives the lease up as part of a transaction.
func (l *Lease) clear(tx *tx) error {
	_, err := tx.exec(l.ledger.sql(`UPDATE {table} SET lease_owner = NULL, leased_until = NULL
		WHERE {id} = $1 AND lease_owner = $2 AND generation = $3`), l.ID, l.token, l.generation)
	return err
}

// fencedLast is fenced for the final change, which also gives the lease up.
func (l *Lease) fencedLast(ctx context.Context, op string, do func(*tx) error) error {
	err := l.fenced(ctx, op, func(tx *tx) error {
		if err := do(tx); err != nil {
			return err
		}
		return l.clear(tx)
	})
	l.cleared = err == nil
	return err
}

// Release gives the lease up if it is still held, even when ctx has ended. Defer it.
func (l *Lease) Release(ctx context.Context) {
	if !l.cleared {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		l.cleared = l.c.write(ctx, "release lease", l.clear) == nil
	}
	l.c.drop(l.token)
}

// revocation assigns what ends any lease on a row for good, and starts its quarantine.
const revocation = `generation = generation + 1, lease_owner = NULL, leased_until = NULL,
	cleanup_after = CASE WHEN leased_until > {now} THEN leased_until ELSE {now} END + ` + quarantine

// revoke ends the writing of a row for good. Revoking again changes nothing.
func (t *tx) revoke(g *ledger, id uuid.UUID) error {
	_, err := t.exec(g.sql(`UPDATE {table} SET `+revocation+` WHERE {id} = $1 AND cleanup_after IS NULL`), id)
	return err
}
