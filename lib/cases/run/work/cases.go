package work

import (
	"context"

	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
)

// read returns a claimed chunk's verified cases, with the results that it has already.
func read(ctx context.Context, c *catalog.Catalog, p *plan.Plan, claimed catalog.Chunk) (*plan.Chunk, error) {
	chunk, err := p.Read(ctx, claimed.Place)
	if err != nil || !claimed.Drafted {
		return chunk, err
	}
	draft, err := c.Draft(ctx, claimed)
	if err != nil {
		return nil, err
	}
	cases, err := p.Results(ctx, draft)
	if err != nil {
		return nil, err
	}
	return chunk, chunk.Restore(cases)
}

// questions are what a worker is asked of a chunk. They are fixed before it
// starts, since its answers change the sheet while they are being written.
type questions struct {
	chunk  *plan.Chunk
	wanted [][]*profile.Binding // nil for a case that is not asked
	count  int                  // of all those bindings
}

func questionsOf(chunk *plan.Chunk) questions {
	q := questions{chunk: chunk, wanted: make([][]*profile.Binding, chunk.Sheet.Len())}
	for i := range q.wanted {
		q.wanted[i] = chunk.Sheet.Wanted(i)
		q.count += len(q.wanted[i])
	}
	return q
}

// ask writes a line for each case that is asked, from case first to the end and then from the beginning.
func (q questions) ask(ctx context.Context, first int, write func(line []byte) error) error {
	var line []byte
	emit := func(i int, source canon.Value) error {
		if q.wanted[i] == nil {
			return nil
		}
		line = q.chunk.Sheet.Key(i).AppendMembers(append(line[:0], '{'))
		line = append(append(append(line, `,"source":`...), source...), `,"bindings":[`...)
		for _, b := range q.wanted[i] {
			line = append(canon.AppendComma(line), b.JSON...)
		}
		line = append(line, "]}\n"...)
		return write(line)
	}
	if err := q.chunk.Sources(ctx, first, len(q.wanted), emit); err != nil || first == 0 {
		return err
	}
	return q.chunk.Sources(ctx, 0, first, emit)
}
