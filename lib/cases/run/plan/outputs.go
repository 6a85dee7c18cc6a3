package plan

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/result"
)

// outputWindow is within the quarantine, so no output lands after its run's cleanup.
const outputWindow = 120 * time.Second

// Sealed is a chunk's results, ready for the catalog once its outputs are stored.
type Sealed struct {
	Record  *result.Record
	outputs []*ref.Verified
}

// Seal encodes the results that a chunk's sheet has so far. See result.Sheet.Seal.
func (p *Plan) Seal(place planformat.Place, sheet *result.Sheet) Sealed {
	record, outputs := sheet.Seal(p.describer(place))
	return Sealed{&record, outputs}
}

// describer names the objects of a chunk's outputs.
func (p *Plan) describer(place planformat.Place) func([]byte) *ref.Verified {
	slot := datasetformat.Slot{Kind: planformat.KindOutputs, Range: place.Range()}
	return func(object []byte) *ref.Verified {
		return ref.Describe(p.Run.Alias, ref.ChunkOutputs, object, func(digest ref.Digest) string {
			return p.Run.Layout().Home(p.Run.Alias).Ref(slot, ref.ChunkOutputs, digest, len(object)).Key
		})
	}
}

// size is about the memory that s holds.
func (s Sealed) size() (size int) {
	if s.Record != nil {
		size = len(s.Record.Cases)
	}
	for _, object := range s.outputs {
		size += len(object.Bytes())
	}
	return size
}

// StoreOutputs records and then writes the outputs of those chunks that have any.
// If the run has ended, it fails with catalog.ErrClosed.
func (p *Plan) StoreOutputs(ctx context.Context, chunks ...Sealed) error {
	var refs []ref.Ref
	for _, sealed := range chunks {
		for _, object := range sealed.outputs {
			refs = append(refs, object.Ref())
		}
	}
	if refs == nil {
		return nil
	}
	log := p.catalog.OutputLog(p.Run.ID)
	if err := p.owner.Probe(ctx, p.Run.ID.String(), log); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, outputWindow)
	defer cancel()
	if err := log.RecordOutputs(ctx, refs); err != nil {
		return err
	}
	var group errgroup.Group
	for _, sealed := range chunks {
		for _, object := range sealed.outputs {
			group.Go(func() error { return p.owner.Create(ctx, object, p.Run.Limits) })
		}
	}
	return group.Wait()
}

// Results decodes a record of this run, with its outputs.
func (p *Plan) Results(ctx context.Context, record *result.Record) ([]result.Case, error) {
	objects, err := p.readOutputs(ctx, record.Outputs)
	if err != nil {
		return nil, err
	}
	return record.Decode(objects...)
}

// readOutputs returns objects that hold none of the storage's budget, and need no closing.
func (p *Plan) readOutputs(ctx context.Context, parts result.Parts) ([]*ref.Verified, error) {
	objects := make([]*ref.Verified, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.owner.Concurrency())
	for i, part := range parts {
		group.Go(func() (err error) {
			objects[i], err = load(ctx, p, part, func(object *ref.Verified) (*ref.Verified, error) { return new(*object), nil })
			return err
		})
	}
	return objects, group.Wait()
}
