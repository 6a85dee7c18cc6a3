package plan

import (
	"context"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/run/profile"
)

// Restoration is a run from another catalog, whose dataset is published in this one.
type Restoration struct {
	State   catalog.RunState
	Profile *profile.Profile
	Dataset catalog.Entry
	Stream  ref.Digest // of the export that it comes from
	Wait    bool       // for another process's lease

	// Fill stores the chunks' objects, and hands their states to the lease.
	Fill func(*Plan, *catalog.Lease) error
}

// Restore plans the run anew, since a plan names the storage that it lies in, and then gives it its
// results and its state. Until that last step it is being created, and the same call continues the work.
func Restore(ctx context.Context, cat *catalog.Catalog, storage *blob.Storage, r Restoration) (run catalog.Run, err error) {
	c := &creation{catalog: cat, storage: storage, Request: Request{Dataset: r.Dataset, Profile: r.Profile, ChunkSize: r.State.ChunkSize}}
	c.want = catalog.Run{
		ID: r.State.ID, Name: r.State.Name, Meta: r.State.Meta, ChunkSize: r.State.ChunkSize, Repeat: r.State.Repeat, Hashes: r.State.Hashes,
		Dataset: r.Dataset.ID, Content: r.Dataset.Content, Creation: r.State.Creation, Request: catalog.ImportRequest(r.Stream),
	}
	if c.owner, err = storage.Bound(ctx, c.want.Alias, c.want.Binding); err != nil {
		return run, err
	}
	defer func() { c.survey.close() }()
	var lease *catalog.Lease
	err = publish.Wait(ctx, r.Wait, func() (err error) {
		lease, run, err = cat.ClaimNewRun(ctx, c.want, r.State.Scorecard)
		return err
	})
	if err != nil {
		return run, err
	}
	defer lease.Release(ctx)
	defer KeepAlive(ctx, renewal, lease.Renew)()
	if run.Manifest == nil {
		if err := c.prepare(ctx, lease, &run); err != nil {
			return run, err
		}
	}
	p, counts, err := openAndAdmit(ctx, cat, storage, lease, run)
	if err != nil {
		return run, err
	}
	if err := r.Fill(p, lease); err != nil {
		return run, err
	}
	return lease.FinishImport(ctx, p.fold(), counts, r.State)
}

// DescribeOutputs gives an object of a chunk's outputs its place in this run.
func (p *Plan) DescribeOutputs(chunk int, content []byte) *ref.Verified {
	return p.describer(p.Run.Layout().Place(chunk))(content)
}

// StoreObjects is StoreOutputs for objects from DescribeOutputs.
func (p *Plan) StoreObjects(ctx context.Context, objects []*ref.Verified) error {
	return p.StoreOutputs(ctx, Sealed{outputs: objects})
}

// Configuration returns the stored object that holds the run's profile.
func (p *Plan) Configuration(ctx context.Context) ([]byte, error) {
	return load(ctx, p, p.manifest.Configuration, func(object *ref.Verified) ([]byte, error) { return object.Bytes(), nil })
}
