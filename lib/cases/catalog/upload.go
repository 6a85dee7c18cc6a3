package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

// uploadTerm is how long an upload may lie untouched, in milliseconds: seven days.
const uploadTerm = "604800000"

const unfinished = `status IN ('staging', 'finalizing')`

var uploads = &ledger{
	noun: "upload", table: "dataset_uploads", id: "id", objects: "dataset_upload_objects", parent: "upload_id",
	state:     `CASE WHEN ` + unfinished + ` AND expires_at <= {now} THEN 'past its expiry' ELSE status END`,
	writable:  unfinished + ` AND expires_at > {now}`,
	abandoned: `status IN ('aborted', 'expired')`,
	renew:     `, expires_at = {now} + ` + uploadTerm,
	leaf:      datasetformat.KindBatch, cursor: "case_cursor",
	advance: `case_cursor = $3, batch_count = batch_count + $4,
		status = CASE WHEN case_count = $3 THEN 'finalizing' ELSE status END`,
}

// Content is what an upload stores and where. Uploads of equal Content can stand in for each other.
type Content struct {
	dataset.Identity
	Alias   string      `json:"storage_alias"`
	Binding ref.Binding `json:"-"`
	Limits  ref.Limits  `json:"-"`
}

// Differs names the first way in which other is not the same content, or returns "".
func (c Content) Differs(other Content) string {
	switch {
	case !c.Equal(other.Identity):
		return "cases or fields"
	case c.Alias != other.Alias || c.Binding != other.Binding:
		return "storage"
	case c.Limits != other.Limits:
		return "batch limits"
	}
	return ""
}

// Entry is a published dataset. Only an Entry can be read or start a run.
type Entry struct {
	ID uuid.UUID `json:"id"`
	Content
	Manifest ref.Ref `json:"manifest,omitzero"`
}

// UploadStatus is a step in the life of an upload. The last three are final.
type UploadStatus string

// The statuses of an upload.
const (
	Staging    UploadStatus = "staging"
	Finalizing UploadStatus = "finalizing"
	Finalized  UploadStatus = "finalized"
	Aborted    UploadStatus = "aborted"
	Expired    UploadStatus = "expired"
)

// Unfinished reports whether an upload can still be resumed or given up.
func (s UploadStatus) Unfinished() bool { return s == Staging || s == Finalizing }

// Creation says when and by whom an upload or a run was begun. An import keeps it.
type Creation struct {
	CreatedAt Time    `json:"created_at"`
	CreatedBy *string `json:"created_by"` // null if an earlier release began it
}

// creation completes given for a new row. The zero Creation is now, by this catalog's user.
func (c *Catalog) creation(given Creation) (at, by any) {
	if given.CreatedAt == 0 {
		return nil, c.User
	}
	return int64(given.CreatedAt), given.CreatedBy
}

// Upload is the state of one upload. Its Entry has a manifest once it is Finalized.
type Upload struct {
	Name   *string      `json:"name"` // the latest that it was given
	Status UploadStatus `json:"status"`
	Entry
	CaseCursor int  `json:"case_cursor"`
	BatchCount int  `json:"batch_count"`
	Damaged    bool `json:"damaged"`
	Creation
	LeasedUntil  Time `json:"leased_until"`
	ExpiresAt    Time `json:"expires_at"`
	CleanupAfter Time `json:"cleanup_after"`
	CleanedAt    Time `json:"cleaned_at"`
}

const selectUploads = `SELECT u.id, u.status, u.identity, u.storage_alias, u.binding_hash, u.limits, c.manifest,
	u.case_cursor, u.batch_count, u.damaged, u.created_at, u.created_by, u.leased_until,
	CASE WHEN u.` + unfinished + ` THEN u.expires_at END, u.cleanup_after, u.cleaned_at,
	(SELECT name FROM dataset_name_history WHERE catalog_id = u.id ORDER BY named_at DESC, name LIMIT 1)
	FROM dataset_uploads u LEFT JOIN dataset_catalog c ON c.id = u.id `

func (u *Upload) columns() []any {
	return []any{
		&u.ID, &u.Status, asJSON(&u.Identity), &u.Alias, &u.Binding, asJSON(&u.Limits), asJSON(&u.Manifest),
		&u.CaseCursor, &u.BatchCount, &u.Damaged, &u.CreatedAt, &u.CreatedBy, &u.LeasedUntil,
		&u.ExpiresAt, &u.CleanupAfter, &u.CleanedAt, &u.Name,
	}
}

func (t *tx) uploads(rest string, args ...any) ([]Upload, error) {
	return collect(t, (*Upload).columns, selectUploads+rest, args...)
}

func (t *tx) upload(id uuid.UUID) (Upload, error) {
	found, err := t.uploads(`WHERE u.id = $1`, id)
	if err != nil {
		return Upload{}, err
	}
	if len(found) == 0 {
		return Upload{}, fault.Missing.Errorf("catalog %s has no upload %s", t.c, id).WithHint("bobr-ingest list --all shows every upload")
	}
	return found[0], nil
}

// Upload returns the state of an upload.
func (c *Catalog) Upload(ctx context.Context, id uuid.UUID) (upload Upload, err error) {
	err = c.read(ctx, "read upload", func(tx *tx) error {
		upload, err = tx.upload(id)
		return err
	})
	return upload, err
}

// Matching lists the uploads of that content which are published or could be, oldest first.
func (c *Catalog) Matching(ctx context.Context, content Content) (matches []Upload, err error) {
	err = c.read(ctx, "find equal uploads", func(tx *tx) error {
		matches, err = tx.uploads(`WHERE u.dataset_hash = $1 AND u.storage_alias = $2 AND u.binding_hash = $3 AND u.limits = $4
			AND NOT u.damaged AND (u.status = 'finalized' OR `+uploads.writable+`) ORDER BY u.created_at, u.id`,
			content.Hash.String(), content.Alias, content.Binding, asJSON(content.Limits))
		return err
	})
	return matches, err
}

// AliasInUse reports whether any upload has named that storage.
func (c *Catalog) AliasInUse(ctx context.Context, alias string) (used bool, err error) {
	err = c.read(ctx, "find alias", func(tx *tx) error {
		used, err = tx.one(`SELECT 1 FROM dataset_uploads WHERE storage_alias = $1 LIMIT 1`, alias).scan(new(int))
		return err
	})
	return used, err
}

// ClaimUpload inserts the upload if it is absent, and leases it. An upload that exists must have that content.
func (c *Catalog) ClaimUpload(ctx context.Context, id uuid.UUID, content Content, creation Creation) (*Lease, error) {
	createdAt, createdBy := c.creation(creation)
	return c.claim(ctx, uploads, id, func(tx *tx) error {
		added, err := tx.exec(`INSERT INTO dataset_uploads
			(id, status, storage_alias, binding_hash, identity, dataset_hash, case_count, limits, expires_at, created_at, created_by)
			VALUES ($1, 'staging', $2, $3, $4, $5, $6, $7, {now} + `+uploadTerm+`, coalesce($8, {now}), $9) ON CONFLICT DO NOTHING`,
			id, content.Alias, content.Binding, asJSON(content.Identity), content.Hash.String(), content.CaseCount, asJSON(content.Limits),
			createdAt, createdBy)
		if err != nil {
			return err
		}
		if added == 1 {
			return tx.refuseWhileDeleting(OfDataset, id)
		}
		existing, err := tx.upload(id)
		if err != nil {
			return err
		}
		return existing.Require(content)
	})
}

// Require refuses content other than the upload's own.
func (u Upload) Require(content Content) error {
	if what := u.Differs(content); what != "" {
		return fault.Invalid.Errorf("upload %s was begun with other %s", u.ID, what).
			WithHint("repeat it with the same input, storage and flags, or leave the id out to start a new upload")
	}
	return nil
}

// PublishDataset makes an upload a catalog entry, names it, and ends
// the lease. It returns the dataset that the name meant before, if any.
func (l *Lease) PublishDataset(ctx context.Context, reference ref.Ref, manifest *datasetformat.Manifest, naming Naming) (upload Upload, previous uuid.UUID, err error) {
	err = l.fencedLast(ctx, "publish dataset", func(tx *tx) error {
		if err := l.publishable(tx, reference, manifest.SourceFields, manifest.Batches.Object); err != nil {
			return err
		}
		if upload, err = tx.upload(l.ID); err != nil {
			return err
		}
		claimed := Content{manifest.Identity, reference.Alias, upload.Binding, upload.Limits}
		if upload.Status != Finalizing || upload.Differs(claimed) != "" || manifest.BatchLimits != upload.Limits.Batch {
			return fault.Conflict.Errorf("%s cannot be published: its manifest does not describe what is acknowledged", l)
		}
		if _, err := tx.exec(`INSERT INTO dataset_catalog
			(id, storage_alias, binding_hash, dataset_hash, dataset_version_id, limits, manifest, created_at)
			SELECT id, storage_alias, binding_hash, dataset_hash, $2, limits, $3, {now} FROM dataset_uploads WHERE id = $1`,
			l.ID, upload.VersionID.String(), asJSON(reference)); err != nil {
			return err
		}
		if _, err := tx.exec(`UPDATE dataset_uploads SET status = 'finalized', damaged = FALSE WHERE id = $1`, l.ID); err != nil {
			return err
		}
		upload.Status, upload.Manifest, upload.Damaged, upload.LeasedUntil, upload.ExpiresAt = Finalized, reference, false, 0, 0
		previous, err = tx.name(upload.Entry, naming)
		return err
	})
	return upload, previous, err
}

// MarkDamaged notes whether an upload's objects were found lost or altered.
// A damaged upload is neither reused nor adopted.
func (c *Catalog) MarkDamaged(ctx context.Context, id uuid.UUID, damaged bool) error {
	return c.write(ctx, "mark damage", func(tx *tx) error {
		_, err := tx.exec(`UPDATE dataset_uploads SET damaged = $2 WHERE id = $1`, id, damaged)
		return err
	})
}

// Uploads calls visit for each upload, oldest first. It holds nothing open during visit.
func (c *Catalog) Uploads(ctx context.Context, visit func(Upload) error) error {
	return paged(ctx, c, "list uploads", visit, func(tx *tx, last *Upload) ([]Upload, error) {
		if last == nil {
			last = new(Upload)
		}
		return tx.uploads(`WHERE (u.created_at, u.id) > ($1, $2) ORDER BY u.created_at, u.id LIMIT 1000`, int64(last.CreatedAt), last.ID)
	})
}
