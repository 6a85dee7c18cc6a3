package catalog

import (
	"context"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
)

// Subject is what a deletion deletes.
type Subject string

// The subjects.
const (
	OfDataset Subject = "dataset"
	OfRun     Subject = "run"
)

// Deletion describes a dataset or a run that is to go. It takes three steps, and each can be repeated:
// Unpublish, then the deletion of its objects under ClaimDeletion, then FinishDeletions.
type Deletion struct {
	Kind      Subject   `json:"kind"`
	ID        uuid.UUID `json:"id"`
	Name      *string   `json:"name"`
	Dataset   uuid.UUID `json:"dataset"` // a dataset's is its own id
	CaseCount int       `json:"case_count"`
	Objects   int       `json:"objects"`
	CreatedAt Time      `json:"created_at"`
	CreatedBy *string   `json:"created_by"`
	// Related is what may hold some of the same content: the runs that reused a run's results
	// or outputs, at first hand or not, or the other uploads with a dataset's hash or one of its names.
	Related []uuid.UUID `json:"related"`

	AskedAs string      `json:"-"` // what the user typed, by which the same command finds the deletion again
	Alias   string      `json:"-"`
	Binding ref.Binding `json:"-"`
}

var deletions = &ledger{
	noun: "the deletion of", table: "deletions", id: "id", objects: "deletion_objects", parent: "deletion_id",
	state: `'under way'`, abandoned: `TRUE`,
}

// countObjects counts the keys, other than probes', that the ledgers have for id.
func (t *tx) countObjects(id uuid.UUID, ledgers ...*ledger) (total int, err error) {
	for _, g := range ledgers {
		var count int
		if _, err := t.one(g.sql(`SELECT count(*) FROM {objects} WHERE {parent} = $1 AND kind <> 'probe'`), id).scan(&count); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// DatasetDeletion describes the deletion of an upload, or refuses it. It changes nothing.
func (c *Catalog) DatasetDeletion(ctx context.Context, u Upload) (Deletion, error) {
	d := Deletion{
		Kind: OfDataset, ID: u.ID, Name: u.Name, Dataset: u.ID, CaseCount: u.CaseCount,
		CreatedAt: u.CreatedAt, CreatedBy: u.CreatedBy, Alias: u.Alias, Binding: u.Binding,
	}
	if err := u.checkDeletable(); err != nil {
		return d, err
	}
	err := c.read(ctx, "describe deletion", func(tx *tx) (err error) {
		if d.Objects, err = tx.countObjects(u.ID, uploads); err != nil {
			return err
		}
		d.Related, err = collect(tx, self[uuid.UUID], `SELECT id FROM dataset_uploads WHERE id <> $1 AND cleaned_at IS NULL AND (dataset_hash = $2 OR id IN
			(SELECT b.catalog_id FROM dataset_name_history a JOIN dataset_name_history b ON b.name = a.name WHERE a.catalog_id = $1))
			ORDER BY created_at, id`, u.ID, u.Hash.String())
		return err
	})
	return d, err
}

// RunDeletion is DatasetDeletion for a run.
func (c *Catalog) RunDeletion(ctx context.Context, r Run) (Deletion, error) {
	d := Deletion{
		Kind: OfRun, ID: r.ID, Name: r.Name, Dataset: r.Dataset, CaseCount: r.CaseCount,
		CreatedAt: r.CreatedAt, CreatedBy: r.CreatedBy, Alias: r.Alias, Binding: r.Binding,
	}
	err := c.read(ctx, "describe deletion", func(tx *tx) (err error) {
		if err := tx.checkDeletable(&r); err != nil {
			return err
		}
		if d.Objects, err = tx.countObjects(r.ID, plans, outputs); err != nil {
			return err
		}
		d.Related, err = collect(tx, self[uuid.UUID], `WITH RECURSIVE
			sources AS (SELECT id, reuse_run_id, outputs_run_id FROM runs UNION ALL SELECT id, reuse_run_id, outputs_run_id FROM deletions),
			copies (id) AS (SELECT id FROM runs WHERE id = $1
				UNION SELECT s.id FROM sources s JOIN copies c ON c.id IN (s.reuse_run_id, s.outputs_run_id))
			SELECT id FROM runs WHERE id <> $1 AND id IN (SELECT id FROM copies) ORDER BY created_at, id`, r.ID)
		return err
	})
	return d, err
}

func (c *Catalog) listRuns(ctx context.Context, where string, args ...any) (runs []Run, err error) {
	err = c.read(ctx, "list runs", func(tx *tx) error {
		runs, err = tx.runs(where+` ORDER BY r.created_at, r.id`, args...)
		return err
	})
	return runs, err
}

// RunsOf lists the runs of a dataset, oldest first.
func (c *Catalog) RunsOf(ctx context.Context, dataset uuid.UUID) ([]Run, error) {
	return c.listRuns(ctx, `WHERE p.catalog_id = $1`, dataset)
}

// RunsNamed lists the runs with a name, oldest first.
func (c *Catalog) RunsNamed(ctx context.Context, name string) ([]Run, error) {
	return c.listRuns(ctx, `WHERE r.name = $1`, name)
}

// OldRuns lists the runs that ended at least age ago, oldest first.
func (c *Catalog) OldRuns(ctx context.Context, age time.Duration) ([]Run, error) {
	return c.listRuns(ctx, `WHERE r.ended_at <= {now} - $1`, age.Milliseconds())
}

// OldDatasets lists, oldest first, the datasets that were uploaded and last named at least
// age ago and have no run; or with withRuns, no run that has not ended that long ago.
func (c *Catalog) OldDatasets(ctx context.Context, age time.Duration, withRuns bool) (old []Upload, err error) {
	err = c.read(ctx, "list old datasets", func(tx *tx) error {
		old, err = tx.uploads(`WHERE u.status = 'finalized' AND u.created_at <= {now} - $1
			AND NOT EXISTS (SELECT 1 FROM dataset_name_history WHERE catalog_id = u.id AND named_at > {now} - $1)
			AND NOT EXISTS (SELECT 1 FROM run_plans p JOIN runs r ON r.id = p.run_id WHERE p.catalog_id = u.id
				AND (NOT $2 OR r.ended_at IS NULL OR r.ended_at > {now} - $1))
			ORDER BY u.created_at, u.id`, age.Milliseconds(), withRuns)
		return err
	})
	return old, err
}

// UnfinishedDeletions lists what is unpublished and not yet wholly gone, oldest first.
func (c *Catalog) UnfinishedDeletions(ctx context.Context) (unfinished []Deletion, err error) {
	err = c.read(ctx, "list deletions", func(tx *tx) error {
		unfinished, err = collect(tx, func(d *Deletion) []any { return []any{asJSON(d), &d.AskedAs, &d.Alias, &d.Binding} },
			`SELECT summary, asked_as, storage_alias, binding_hash FROM deletions WHERE asked_as IS NOT NULL ORDER BY deleted_at, kind DESC, id`)
		return err
	})
	return unfinished, err
}

// WasDeleted reports whether a run of that id was deleted, and has not been imported since.
func (c *Catalog) WasDeleted(ctx context.Context, run uuid.UUID) (gone bool, err error) {
	err = c.read(ctx, "find deletion", func(tx *tx) error {
		gone, err = tx.one(`SELECT 1 FROM deletions WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = $1)`, run).scan(new(int))
		return err
	})
	return gone, err
}

// ClaimDeletion leases the keys of what is unpublished. Once they are all deleted, the error is ErrClean.
func (c *Catalog) ClaimDeletion(ctx context.Context, id uuid.UUID) (*Lease, error) {
	return c.claimCleanup(ctx, deletions, id)
}

// FinishDeletions erases what is left of deleted rows in the database's files, where
// it can, and then ends those of the deletions whose objects are gone.
func (c *Catalog) FinishDeletions(ctx context.Context, finished []Deletion) error {
	if err := c.dialect.beforeWrite(); err != nil {
		return err
	}
	// This takes time in proportion to the catalog, so it has no deadline.
	if err := c.explain(ctx, "erase deleted rows", c.dialect.erase(ctx, true)); err != nil {
		return err
	}
	err := c.write(ctx, "finish deletions", func(tx *tx) error {
		for _, d := range finished {
			ended, err := tx.exec(`UPDATE deletions SET asked_as = NULL, summary = NULL WHERE id = $1 AND cleaned_at IS NOT NULL`, d.ID)
			if ended > 0 {
				err = tx.deleteRows(d.ID, `deletion_objects WHERE deletion_id`)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The summaries had the names in them.
	return c.explain(ctx, "erase deleted rows", c.dialect.erase(ctx, false))
}
