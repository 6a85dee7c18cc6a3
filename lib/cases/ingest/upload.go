package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Target says where a prepared dataset goes.
type Target struct {
	Catalog *catalog.Catalog
	Storage *blob.Storage
	Alias   string

	ID   uuid.NullUUID // the upload to begin or continue; without one, an equal upload serves
	Wait bool          // for another process's lease
	catalog.Naming
	Creation catalog.Creation // for a dataset from another catalog

	// RefuseNew, if set, is the error in place of beginning an upload. One that exists may still be reused or continued.
	RefuseNew error
}

type uploader struct {
	*Prepared
	Target
	owner   *blob.Owner
	content catalog.Content
}

// Upload publishes the dataset, or finds that it is published. After any
// failure nothing partial is visible, and the same call continues the work.
func (p *Prepared) Upload(ctx context.Context, to Target) (upload catalog.Upload, err error) {
	u := &uploader{Prepared: p, Target: to, content: catalog.Content{Identity: p.Identity, Alias: to.Alias, Limits: p.limits}}
	if u.owner, err = to.Storage.Owner(to.Alias); err != nil {
		return upload, err
	}
	u.content.Binding, err = u.owner.Establish(ctx, func(ctx context.Context) (bool, error) {
		if to.RefuseNew != nil {
			return false, to.RefuseNew
		}
		return to.Catalog.AliasInUse(ctx, to.Alias)
	})
	if err != nil {
		return upload, err
	}
	if err := to.Catalog.CheckNaming(ctx, u.content, to.Naming); err != nil {
		return upload, err
	}
	err = publish.Wait(ctx, to.Wait, func() error {
		// An upload that was just found may since have been finished, given up or deleted: look again.
		for try := 1; ; try++ {
			upload, err = u.attempt(ctx)
			changed := errors.Is(err, catalog.ErrClosed) || errors.Is(err, catalog.ErrDeleted)
			if !changed || try == 2 && to.ID.Valid {
				return err
			}
		}
	})
	if err == nil && to.Name != "" {
		upload.Name = &to.Name
	}
	return upload, err
}

func (u *uploader) attempt(ctx context.Context) (catalog.Upload, error) {
	if !u.ID.Valid {
		return u.anyID(ctx)
	}
	existing, err := u.Catalog.Upload(ctx, u.ID.UUID)
	switch {
	case err != nil && !errors.Is(err, fault.Missing):
		return existing, withUploadID(u.ID.UUID, err)
	case err != nil && u.RefuseNew != nil:
		return existing, u.RefuseNew
	case existing.Status != catalog.Finalized:
		return u.store(ctx, u.ID.UUID)
	}
	if err := existing.Require(u.content); err != nil {
		return existing, err
	}
	return existing, u.reuse(ctx, existing)
}

// anyID reuses an equal dataset, or else adopts an equal upload, or else begins one.
func (u *uploader) anyID(ctx context.Context) (none catalog.Upload, err error) {
	matches, err := u.Catalog.Matching(ctx, u.content)
	if err != nil {
		return none, err
	}
	var unfinished []uuid.UUID
	for _, match := range matches {
		if match.Status != catalog.Finalized {
			unfinished = append(unfinished, match.ID)
		} else if err := u.reuse(ctx, match); !isDamage(err) {
			return match, err
		} else {
			observe.Warnf(ctx, "not reusing a damaged copy: %v", err)
			markDamaged(ctx, u.Catalog, match.ID, true)
		}
	}
	var blocked error
	for _, id := range unfinished {
		upload, err := u.store(ctx, id)
		held, ok := errors.AsType[*catalog.Held](err)
		if !ok {
			return upload, err
		}
		// A dead holder's work is worth waiting for. Beside a live one, which may be paused, a second copy is made.
		if u.Wait || !held.Present {
			blocked = err
		}
	}
	if err := cmp.Or(blocked, u.RefuseNew); err != nil {
		return none, err
	}
	return u.store(ctx, uuid.Must(uuid.NewV7()))
}

// reuse answers with a published dataset, if its manifest still verifies.
func (u *uploader) reuse(ctx context.Context, upload catalog.Upload) error {
	if _, err := stored.Open(ctx, u.Storage, upload.Entry); err != nil {
		return withUploadID(upload.ID, unlessDeleted(ctx, u.Catalog, upload.ID, err))
	}
	observe.Tracef(ctx, "upload %s holds this dataset already", upload.ID)
	return withUploadID(upload.ID, giveName(ctx, u.Catalog, upload.Entry, u.Naming))
}

// store leases an upload, new or not, and takes it to its end.
func (u *uploader) store(ctx context.Context, id uuid.UUID) (upload catalog.Upload, err error) {
	lease, err := u.Catalog.ClaimUpload(ctx, id, u.content, u.Creation)
	if err != nil {
		return upload, withUploadID(id, err)
	}
	defer lease.Release(ctx)
	reference, manifest, err := u.send(ctx, lease)
	if errors.Is(err, publish.ErrDamaged) {
		markDamaged(ctx, u.Catalog, id, true)
		err = fault.KindOf(err).Errorf("%w", err).WithHint("run bobr-ingest abort %s, then upload the file again without that id", id)
	}
	if err != nil {
		return upload, withUploadID(id, err)
	}
	upload, previous, err := lease.PublishDataset(ctx, reference, manifest, u.Naming)
	if err == nil {
		announceMove(ctx, u.Name, previous, id)
	}
	return upload, withUploadID(id, err)
}

// send returns once every object has been read back under this lease.
func (u *uploader) send(ctx context.Context, lease *catalog.Lease) (reference ref.Ref, manifest *datasetformat.Manifest, err error) {
	publisher, err := publish.Start(ctx, lease, u.owner, u.limits, keyPrefix(lease.ID))
	if err != nil {
		return reference, nil, err
	}
	task := observe.Start(ctx, "store", int64(u.Identity.CaseCount), u.batches.Size())
	defer task.Done()
	defer publisher.Close()
	publisher.Stored = func(object catalog.Object) {
		if object.Kind == datasetformat.KindBatch {
			task.Add(int64(object.Len()), object.Ref.Size)
		}
	}
	err = u.eachBatch(publisher.Home, func(slot datasetformat.Slot, reference ref.Ref, offset int64) error {
		return publisher.PutFrom(slot, reference, func(data []byte) error {
			_, err := u.batches.ReadAt(data, offset)
			return err
		})
	})
	if err != nil {
		return reference, nil, err
	}
	if reference, manifest, err = u.putMetadata(publisher.Home, publisher.Put); err != nil {
		return reference, nil, err
	}
	return reference, manifest, publisher.Flush()
}

// withUploadID makes an error begin with the upload's id, which resume and abort need.
func withUploadID(id uuid.UUID, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), "upload "+id.String()) {
		return err
	}
	return fmt.Errorf("upload %s: %w", id, err)
}
