// Package plan turns a dataset and a profile into a run that workers can claim,
// and reads a run's chunks back with the proof that they are the planned ones.
package plan

import (
	"context"
	"sync/atomic"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
)

// Plan is a ready plan whose roots have been validated. It is safe for concurrent use.
type Plan struct {
	Run     catalog.Run
	Profile *profile.Profile

	catalog  *catalog.Catalog
	owner    *blob.Owner
	manifest *planformat.Manifest
	dataset  *stored.Dataset
	index    *stored.Index
	page     atomic.Pointer[planformat.ChunkPage] // the last that was read
}

// Open reads a run's manifest, its configuration and its dataset's manifest, and requires that they agree.
func Open(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run) (p *Plan, err error) {
	if run.Manifest == nil {
		return nil, notReady(run)
	}
	p = &Plan{Run: run, catalog: c}
	if p.owner, err = storage.Bound(ctx, run.Alias, run.Binding); err != nil {
		return nil, err
	}
	if p.manifest, err = load(ctx, p, *run.Manifest, planformat.DecodeManifest); err != nil {
		return nil, err
	}
	if err := p.manifest.Validate(run.Layout(), run.Limits); err != nil {
		return nil, err
	}
	configuration, err := load(ctx, p, p.manifest.Configuration, planformat.DecodeConfiguration)
	if err != nil {
		return nil, err
	}
	p.dataset, err = stored.Open(ctx, storage, catalog.Entry{ID: run.Dataset, Content: run.Content, Manifest: p.manifest.Dataset})
	if err != nil {
		return nil, err
	}
	if err := p.manifest.Agree(run.Layout(), run.Hashes, configuration, p.dataset.Manifest.Identity); err != nil {
		return nil, err
	}
	// A batch that is exactly a chunk is read once, and caching it would only copy it.
	if run.ChunkSize != run.Limits.Batch.MaxCases {
		p.dataset.ReadBatch = p.owner.ReadCached
	}
	p.Profile = configuration.Profile
	p.index = &stored.Index{Kind: datasetformat.RunChunks, Root: p.manifest.Chunks, Limits: run.Limits, Read: p.owner.Read}
	return p, nil
}

func notReady(run catalog.Run) error {
	return fault.Missing.Errorf("run %s is %s, and its plan is not ready", run.ID, run.Status).WithHint("run its create command again")
}

func load[T any](ctx context.Context, p *Plan, reference ref.Ref, decode func(*ref.Verified) (T, error)) (none T, err error) {
	object, err := p.owner.Read(ctx, reference, p.Run.Limits)
	if err != nil {
		return none, err
	}
	defer object.Close()
	return decode(object)
}

func (p *Plan) readPage(ctx context.Context, entry datasetformat.Entry) (*planformat.ChunkPage, error) {
	page, err := load(ctx, p, entry.Object, planformat.DecodeChunkPage)
	if err != nil {
		return nil, err
	}
	return page, page.Validate(p.Run.Layout(), entry, p.Run.Limits)
}

// planned returns what the plan says of chunk k, which must be one of its chunks.
func (p *Plan) planned(ctx context.Context, k int) (planformat.Chunk, error) {
	page := p.page.Load()
	if page == nil || k < page.Start || k >= page.End {
		err := p.index.Walk(ctx, datasetformat.Range{Start: k, End: k + 1}, func(entry datasetformat.Entry) (err error) {
			page, err = p.readPage(ctx, entry)
			return err
		})
		if err != nil {
			return planformat.Chunk{}, err
		}
		p.page.Store(page)
	}
	return page.Chunks[k-page.Start], nil
}
