package plan

import (
	"context"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/planformat"
)

// carrier stores what an earlier run gives each chunk, for several chunks at a time.
type carrier struct {
	plan  *Plan
	lease *catalog.Lease

	sealed  []Sealed
	carried []catalog.Carried
	size    int
}

const (
	carryChunks = 64
	carryBytes  = 8 << 20
)

// chunkEndingAt returns the chunk that holds a case, and reports whether that is its last.
func (p *Plan) chunkEndingAt(ordinal int) (planformat.Place, bool) {
	if next := ordinal + 1; next%p.Run.ChunkSize != 0 && next != p.Run.CaseCount {
		return planformat.Place{}, false
	}
	return p.Run.Layout().Place(ordinal / p.Run.ChunkSize), true
}

func (c *carrier) add(ctx context.Context, sealed Sealed, carried catalog.Carried) error {
	c.sealed, c.carried = append(c.sealed, sealed), append(c.carried, carried)
	c.size += sealed.size()
	if len(c.carried) < carryChunks && c.size < carryBytes {
		return nil
	}
	return c.commit(ctx)
}

func (c *carrier) commit(ctx context.Context) error {
	sealed, carried := c.sealed, c.carried
	c.sealed, c.carried, c.size = nil, nil, 0
	if len(carried) == 0 {
		return nil
	}
	if err := c.plan.StoreOutputs(ctx, sealed...); err != nil {
		return err
	}
	return c.lease.Carry(ctx, c.plan.Run, carried)
}
