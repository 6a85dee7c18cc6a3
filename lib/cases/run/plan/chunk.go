package plan

import (
	"bytes"
	"context"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// Chunk is the cases of one chunk, proved to be those of the plan, with a sheet for their results.
type Chunk struct {
	planformat.Place
	Sheet *result.Sheet
	Bytes int64 // of its cases, and of the outputs that are sent with them

	plan    *Plan
	sources []canon.Value // nil if they are too large to keep
	given   map[sampleID]canon.Value
}

// Read verifies each batch that the chunk touches, whole, and requires that the
// chunk's cases have the plan's projection hash. It needs only read access.
func (p *Plan) Read(ctx context.Context, place planformat.Place) (*Chunk, error) {
	if place.Index >= p.Run.ChunkCount || place != p.Run.Layout().Place(place.Index) {
		return nil, fault.Corrupt.Errorf("run %s: the catalog's chunk %d is not that of the plan", p.Run.ID, place.Index).WithHint("create a new run")
	}
	planned, err := p.planned(ctx, place.Index)
	if err != nil {
		return nil, err
	}
	size := place.Range().Len()
	c := &Chunk{Place: place, Sheet: result.NewSheet(p.Profile.Scorecard, size, p.Run.Repeat), plan: p, sources: make([]canon.Value, 0, size)}
	room := p.Run.Limits.ResidentBatchBytes - p.Run.Limits.Batch.MaxBytes
	assigner, projected := newAssigner(p.Profile), make([]byte, 0, size*planformat.ProjectedBytes)
	err = p.Scan(ctx, place.Range(), func(ordinal int, one *dataset.Case) error {
		assignment, err := assigner.assign(ordinal, one)
		if err != nil {
			return err
		}
		c.Sheet.Add(keyOf(ordinal, one), assignment)
		projected = planformat.AppendProjected(projected, place.Shard, ordinal, one.ID, one.Hash)
		c.Bytes += int64(len(one.Source))
		if c.Bytes > room {
			c.sources = nil
		} else {
			c.sources = append(c.sources, bytes.Clone(one.Source))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	projection := planformat.NewProjection()
	projection.Add(projected)
	if projection.Sum().String() != planned.Projection {
		return nil, fault.Corrupt.Errorf("run %s: the stored cases of chunk %d are not those that were planned", p.Run.ID, place.Index).
			WithHint("check the dataset with bobr-ingest verify, then create a new run")
	}
	return c, nil
}

func keyOf(ordinal int, c *dataset.Case) result.Key {
	return result.Key{ID: c.ID, Ordinal: ordinal, Hash: c.Hash}
}

// Scan calls visit with each verified case in a range of ordinals. A case is valid only during the call.
func (p *Plan) Scan(ctx context.Context, within datasetformat.Range, visit func(ordinal int, c *dataset.Case) error) error {
	return p.dataset.Scan(ctx, within, eachCase(within, visit))
}

func eachCase(within datasetformat.Range, visit func(ordinal int, c *dataset.Case) error) func(*datasetformat.Batch) error {
	return func(batch *datasetformat.Batch) error {
		first, cases := batch.Within(within)
		for i := range cases {
			if err := visit(first+i, &cases[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Sources calls visit with cases from to to-1 of the chunk. If they were too
// large to keep, it reads and verifies their batches again.
func (c *Chunk) Sources(ctx context.Context, from, to int, visit func(i int, source canon.Value) error) error {
	if c.sources == nil {
		return c.plan.Scan(ctx, datasetformat.Range{Start: c.Start + from, End: c.Start + to}, func(ordinal int, one *dataset.Case) error {
			return visit(ordinal-c.Start, one.Source)
		})
	}
	for i := from; i < to; i++ {
		if err := visit(i, c.sources[i]); err != nil {
			return err
		}
	}
	return nil
}
