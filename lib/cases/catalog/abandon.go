package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// ExpireLimit is the most uploads that one call of ExpireUploads takes.
const ExpireLimit = 64

// AbortUpload gives up an unfinished upload, leased or not. Aborting again changes nothing.
func (c *Catalog) AbortUpload(ctx context.Context, id uuid.UUID) (upload Upload, err error) {
	err = c.write(ctx, "abort upload", func(tx *tx) error {
		if _, err := tx.one(`SELECT 1 FROM dataset_uploads WHERE id = $1 {lock}`, id).scan(new(int)); err != nil {
			return err
		}
		if _, err := tx.exec(`UPDATE dataset_uploads SET status = 'aborted', `+revocation+` WHERE id = $1 AND `+unfinished, id); err != nil {
			return err
		}
		if upload, err = tx.upload(id); err == nil && upload.Status == Finalized {
			return fault.Conflict.Errorf("upload %s is finalized: runs may depend on it, so it cannot be aborted", id)
		}
		return err
	})
	return upload, err
}

// ExpireUploads gives up the oldest uploads that nobody has touched for their whole term.
func (c *Catalog) ExpireUploads(ctx context.Context) (expired []Upload, err error) {
	err = c.write(ctx, "expire uploads", func(tx *tx) error {
		ids, err := collect(tx, self[any], `SELECT id FROM dataset_uploads WHERE `+unfinished+` AND expires_at <= {now}
			ORDER BY expires_at, id LIMIT $1 {skip}`, ExpireLimit)
		if err != nil || len(ids) == 0 {
			return err
		}
		chosen := placeholders(1, len(ids))
		if _, err := tx.exec(`UPDATE dataset_uploads SET status = 'expired', `+revocation+` WHERE id IN `+chosen, ids...); err != nil {
			return err
		}
		expired, err = tx.uploads(`WHERE u.id IN `+chosen+` ORDER BY u.expires_at, u.id`, ids...)
		return err
	})
	return expired, err
}

// DueUploads lists the aborted and expired uploads whose quarantine has passed and which are not yet clean.
func (c *Catalog) DueUploads(ctx context.Context) ([]uuid.UUID, error) { return c.due(ctx, uploads) }

// ClaimUploadCleanup leases such an upload.
func (c *Catalog) ClaimUploadCleanup(ctx context.Context, id uuid.UUID) (*Lease, error) {
	return c.claimCleanup(ctx, uploads, id)
}
