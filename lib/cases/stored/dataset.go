// Package stored reads published datasets. Nothing reaches a caller before the
// whole object that holds it has been verified, decoded and validated.
package stored

import (
	"context"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/observe"
)

// Dataset is an open dataset. It is safe for concurrent use.
type Dataset struct {
	Entry    catalog.Entry
	Manifest *datasetformat.Manifest
	Owner    *blob.Owner
	// ReadBatch fetches batches. It starts as Owner.Read; set it to Owner.ReadCached before use for the cache.
	ReadBatch Read

	index Index
}

// Open reads a dataset's manifest, and requires that it is what the catalog says.
func Open(ctx context.Context, storage *blob.Storage, entry catalog.Entry) (*Dataset, error) {
	owner, err := storage.Bound(ctx, entry.Alias, entry.Binding)
	if err != nil {
		return nil, err
	}
	object, err := owner.Read(ctx, entry.Manifest, entry.Limits)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	manifest, err := datasetformat.DecodeManifest(object)
	if err != nil {
		return nil, err
	}
	if err := manifest.Validate(entry.Manifest, entry.Limits); err != nil {
		return nil, err
	}
	if !manifest.Equal(entry.Identity) {
		return nil, datasetformat.Damaged(entry.Manifest, "its identity is not that of dataset %s", entry.ID)
	}
	return &Dataset{
		Entry: entry, Manifest: manifest, Owner: owner, ReadBatch: owner.Read,
		index: Index{Kind: datasetformat.DatasetBatches, Root: manifest.Batches, Limits: entry.Limits, Read: owner.Read},
	}, nil
}

// All is the range of every case.
func (d *Dataset) All() datasetformat.Range { return datasetformat.Range{End: d.Manifest.CaseCount} }

// Fields reads the dataset's top-level fields.
func (d *Dataset) Fields(ctx context.Context) (dataset.Fields, error) {
	object, err := d.Owner.Read(ctx, d.Manifest.SourceFields, d.Entry.Limits)
	if err != nil {
		return dataset.Fields{}, err
	}
	defer object.Close()
	fields, err := datasetformat.DecodeFields(object)
	if err != nil {
		return fields, err
	}
	described := d.Manifest.Identity
	described.DatasetID, described.Version = fields.ID, fields.Version
	if !described.Equal(d.Manifest.Identity) {
		return fields, datasetformat.Damaged(object.Ref(), "its dataset_id or dataset_version is not the manifest's")
	}
	return fields, nil
}

// ScanAll is Scan of every case, with progress under label. It also recomputes both identities
// from fields, which come from Fields, and the stored records; a difference comes to light last.
func (d *Dataset) ScanAll(ctx context.Context, label string, fields dataset.Fields, visit func(*datasetformat.Batch) error) error {
	task := observe.Start(ctx, label, int64(d.Manifest.CaseCount), 0)
	defer task.Done()
	hasher := dataset.NewHasher(fields)
	err := d.scan(ctx, d.All(), func(batch *datasetformat.Batch, size int64) error {
		hasher.Add(&batch.Block)
		task.Add(int64(len(batch.Cases)), size)
		return visit(batch)
	})
	if err == nil && !hasher.Identity().Equal(d.Manifest.Identity) {
		return datasetformat.Damaged(d.Entry.Manifest, "the stored cases do not have its dataset_hash and dataset_version_id")
	}
	return err
}
