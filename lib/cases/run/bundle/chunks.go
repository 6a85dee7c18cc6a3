package bundle

import (
	"context"
	"slices"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// chunkVisitor is given a chunk's objects one at a time, since together they may not fit in memory, and then the chunk.
type chunkVisitor interface {
	// object returns the reference that the chunk is to have for content, which is one of its outputs unless given is set.
	object(s *catalog.ChunkState, content []byte, given bool) (ref.Ref, error)
	chunk(s catalog.ChunkState) error
	label() string
}

func (b *Bundle) eachChunk(ctx context.Context, r *reader, visitor chunkVisitor) error {
	layout := b.layout()
	task := observe.Start(ctx, visitor.label(), int64(layout.Cases), 0)
	defer task.Done()
	for index := range layout.Chunks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.readChunk(r, index, visitor); err != nil {
			return err
		}
		task.Add(int64(layout.Place(index).Range().Len()), 0)
	}
	return nil
}

func (b *Bundle) readChunk(r *reader, index int, visitor chunkVisitor) error {
	var h chunkHeader
	if err := r.readJSON(chunkEntry(index), &h); err != nil {
		return err
	}
	if !b.admits(h) {
		return fault.Corrupt.Errorf("%s does not fit its run", chunkEntry(index))
	}
	s := catalog.ChunkState{Index: index, Status: h.Status, Recoveries: int(h.Recoveries), Crashes: int(h.Crashes)}
	if h.Tally != nil {
		cases, err := r.read(resultsEntry(index), maxResultsBytes)
		if err != nil {
			return err
		}
		s.Record = &result.Record{Tally: h.Tally, Digest: h.Digest, Cases: cases}
	}
	for n := range h.Outputs + h.Given {
		content, err := r.read(objectEntry(index, n), ref.MaxOutputBytes)
		if err != nil {
			return err
		}
		reference, err := visitor.object(&s, content, n >= h.Outputs)
		if err != nil {
			return err
		}
		if n < h.Outputs {
			s.Record.Outputs = append(s.Record.Outputs, reference)
		} else {
			s.Given = append(s.Given, reference)
		}
	}
	return visitor.chunk(s)
}

// admits reports whether a chunk of the bundle's run can have that header.
func (b *Bundle) admits(h chunkHeader) bool {
	statuses := []catalog.ChunkStatus{catalog.ChunkCompleted, catalog.ChunkFailed}
	if b.Run.Status.Active() {
		statuses = append(statuses, catalog.ChunkPending)
	} else if b.Run.Status == catalog.RunCancelled {
		statuses = append(statuses, catalog.ChunkCancelled)
	}
	if !slices.Contains(statuses, h.Status) || min(h.Recoveries, h.Crashes) < 0 || min(h.Outputs, h.Given) < 0 || max(h.Outputs, h.Given) > maxChunkObjects {
		return false
	}
	if h.Tally == nil {
		return h.Status != catalog.ChunkCompleted && h.Outputs == 0
	}
	_, err := ref.ParseDigest(h.Digest)
	return err == nil && h.Status != catalog.ChunkFailed && len(h.Tally.Gates) <= len(b.Run.Scorecard.Gates)
}

// checker is the first pass over the chunks. It decodes all that a reader of the run will.
type checker struct{ bundle *Bundle }

func (*checker) label() string { return "check results" }

func (c *checker) object(s *catalog.ChunkState, content []byte, given bool) (ref.Ref, error) {
	object := unstored(chunkEntry(s.Index), ref.ChunkOutputs, content)
	if given {
		return object.Ref(), result.EachOutput(object, func(result.Origin, canon.Value) bool { return true })
	}
	return object.Ref(), c.checkResults(s, object)
}

func (c *checker) chunk(s catalog.ChunkState) error {
	c.bundle.progress.add(s)
	if s.Record == nil || len(s.Record.Outputs) > 0 { // which were checked with each object
		return nil
	}
	return c.checkResults(&s)
}

func (c *checker) checkResults(s *catalog.ChunkState, outputs ...*ref.Verified) error {
	cases, err := s.Record.Decode(outputs...)
	remaining := c.bundle.layout().Place(s.Index).Range()
	valid := err == nil
	for i := 0; valid && i < len(cases); i++ {
		valid, remaining.Start = remaining.Contains(cases[i].Ordinal), cases[i].Ordinal+1
	}
	if !valid {
		return fault.Corrupt.Errorf("the results or outputs of chunk %d are damaged", s.Index)
	}
	return nil
}
