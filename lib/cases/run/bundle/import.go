package bundle

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/run/plan"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Import publishes the dataset and then the run, under their own ids and dates. Of to, it uses the
// catalog, the storage, Wait and RefuseNew. After a failure the same call continues the work.
func (b *Bundle) Import(ctx context.Context, to ingest.Target) (catalog.Run, error) {
	if run, done, err := b.imported(ctx, to.Catalog); done || err != nil {
		return run, err
	}
	entry, err := b.importDataset(ctx, to)
	if err != nil {
		return catalog.Run{}, err
	}
	_, err = plan.Restore(ctx, to.Catalog, to.Storage, plan.Restoration{
		State: b.Run, Profile: b.profile, Dataset: entry, Stream: b.digest, Wait: to.Wait,
		Fill: func(p *plan.Plan, lease *catalog.Lease) error { return b.fill(ctx, p, lease) },
	})
	if err != nil {
		// Another import of this stream may have finished first.
		if run, done, _ := b.imported(ctx, to.Catalog); done {
			return run, nil
		}
		return catalog.Run{}, fmt.Errorf("import run %s: %w", b.Run.ID, err)
	}
	return to.Catalog.CompleteRun(ctx, b.Run.ID)
}

// imported reports whether the catalog has this very run. Another of its id is an error.
func (b *Bundle) imported(ctx context.Context, c *catalog.Catalog) (run catalog.Run, done bool, err error) {
	run, err = c.Run(ctx, b.Run.ID)
	switch {
	case errors.Is(err, fault.Missing), err == nil && run.Request == catalog.ImportRequest(b.digest) && run.Status == catalog.RunCreating:
		return run, false, nil
	case err != nil:
		return run, false, err
	}
	var held progress
	err = c.ChunkStates(ctx, run.ID, func(s catalog.ChunkState) error {
		held.add(s)
		return nil
	})
	if err != nil {
		return run, false, err
	}
	if run.Request != b.Run.Request || run.Dataset != b.Dataset.ID || held != b.progress {
		return run, false, fault.Conflict.Errorf("catalog %s has run %s already, %s and with other results than the export's; nothing was changed", c, run.ID, run.Status).
			WithHint("to replace it, run bobr-runplan delete %s first", run.ID)
	}
	run, err = c.CompleteRun(ctx, run.ID)
	return run, err == nil, err
}

func (b *Bundle) importDataset(ctx context.Context, to ingest.Target) (catalog.Entry, error) {
	// The catalog may have the dataset in another of its storages, where its runs belong too.
	existing, err := to.Catalog.Upload(ctx, b.Dataset.ID)
	if err == nil {
		to.Alias = existing.Alias
	} else if !errors.Is(err, fault.Missing) {
		return catalog.Entry{}, err
	}
	to.ID, to.Creation, to.Naming = uuid.NullUUID{UUID: b.Dataset.ID, Valid: true}, b.Dataset.Creation, catalog.Naming{}
	upload, err := b.dataset.Upload(ctx, to)
	if err != nil || b.Dataset.Naming == nil {
		return upload.Entry, err
	}
	err = to.Catalog.RestoreNaming(ctx, upload.Entry, *b.Dataset.Naming)
	if errors.Is(err, fault.Conflict) {
		observe.Warnf(ctx, "dataset %s is imported without its name: %v; bobr-ingest name gives it one", upload.ID, err)
		err = nil
	}
	return upload.Entry, err
}

func (b *Bundle) fill(ctx context.Context, p *plan.Plan, lease *catalog.Lease) error {
	r := newReader(bufio.NewReaderSize(categorised{b.chunks.Reader()}, 256<<10))
	f := &filler{ctx: ctx, plan: p, lease: lease}
	if err := b.eachChunk(ctx, r, f); err != nil {
		return err
	}
	if _, err := r.finish(); err != nil {
		return err
	}
	return f.flush()
}

// filler is the second pass over the chunks. It stores them in batches, each chunk after its objects.
type filler struct {
	ctx   context.Context
	plan  *plan.Plan
	lease *catalog.Lease

	objects []*ref.Verified
	chunks  []catalog.ChunkState
	bytes   int
}

func (*filler) label() string { return "store results" }

func (f *filler) object(s *catalog.ChunkState, content []byte, _ bool) (ref.Ref, error) {
	object := f.plan.DescribeOutputs(s.Index, content)
	f.objects, f.bytes = append(f.objects, object), f.bytes+len(content)
	return object.Ref(), f.flushIfFull()
}

func (f *filler) chunk(s catalog.ChunkState) error {
	f.chunks = append(f.chunks, s)
	if s.Record != nil {
		f.bytes += len(s.Record.Cases)
	}
	return f.flushIfFull()
}

func (f *filler) flushIfFull() error {
	if len(f.objects) < 2*batchObjects && len(f.chunks) < batchObjects && f.bytes < batchBytes {
		return nil
	}
	return f.flush()
}

func (f *filler) flush() error {
	objects, chunks := f.objects, f.chunks
	f.objects, f.chunks, f.bytes = nil, nil, 0
	if err := f.plan.StoreObjects(f.ctx, objects); err != nil || len(chunks) == 0 {
		return err
	}
	return f.lease.RestoreChunks(f.ctx, f.plan.Run, chunks)
}
