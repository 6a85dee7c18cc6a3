package plan

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/scratch"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// survey is all that a plan needs to know of its dataset's cases. It does not
// depend on the run's id, so a profile that does not fit is refused before a run exists.
type survey struct {
	shards      []shardTally
	executions  int64
	projections *scratch.File // each chunk's projection hash, in order
}

type shardTally struct {
	projection planformat.Projection
	gates      []int64
}

// surveyor makes a survey from the cases in order.
type surveyor struct {
	survey
	layout     planformat.Layout
	assigner   *assigner
	spool      *bufio.Writer
	chunk      planformat.Projection
	projected  []byte // the open chunk's cases
	unscorable int
}

// takeSurvey validates every case, and recomputes the dataset's identities, in one pass.
func takeSurvey(ctx context.Context, d *stored.Dataset, p *profile.Profile, layout planformat.Layout) (*survey, error) {
	fields, err := d.Fields(ctx)
	if err != nil {
		return nil, err
	}
	s := &surveyor{layout: layout, assigner: newAssigner(p), chunk: planformat.NewProjection()}
	for range min(layout.Chunks(), planformat.MaxShards) {
		s.shards = append(s.shards, shardTally{planformat.NewProjection(), make([]int64, len(p.Scorecard.Gates))})
	}
	if s.projections, err = new(scratch.Space).Create(); err != nil {
		return nil, err
	}
	s.spool = bufio.NewWriter(s.projections)
	if err = d.ScanAll(ctx, "planning", fields, eachCase(d.All(), s.add)); err == nil {
		err = errors.Join(s.spool.Flush(), s.requireEveryGate(p))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	if s.unscorable > 0 {
		observe.Warnf(ctx, "the weights of %d cases sum to 0: they can have no score, and will count as errors", s.unscorable)
	}
	return &s.survey, nil
}

func (s *surveyor) add(ordinal int, c *dataset.Case) error {
	assignment, err := s.assigner.assign(ordinal, c)
	if err != nil {
		return err
	}
	number := ordinal / s.layout.ChunkSize % planformat.MaxShards
	shard := &s.shards[number]
	for gate := range assignment.Gates.All {
		shard.gates[gate]++
	}
	s.executions += int64(assignment.Executions)
	if !assignment.Scorable {
		s.unscorable++
	}
	s.projected = planformat.AppendProjected(s.projected, number, ordinal, c.ID, c.Hash)
	if next := ordinal + 1; next%s.layout.ChunkSize != 0 && next != s.layout.Cases {
		return nil
	}
	shard.projection.Add(s.projected)
	s.chunk.Reset()
	s.chunk.Add(s.projected)
	s.projected = s.projected[:0]
	sum := s.chunk.Sum()
	_, err = s.spool.Write(sum[:])
	return err
}

func (s *survey) requireEveryGate(p *profile.Profile) error {
	counts := make([][]int64, len(s.shards))
	for i, shard := range s.shards {
		counts[i] = shard.gates
	}
	if id := idleGate(p, counts); id != "" {
		return fault.Invalid.Errorf("the profile's gate %q selects no case of the dataset", id).
			WithHint("check the gate's tags_all, case_group and dimension against the cases, or remove it")
	}
	return nil
}

// idleGate returns the id of a gate that selects no case in any shard, or "".
func idleGate(p *profile.Profile, counts [][]int64) string {
	for i, gate := range p.Scorecard.Gates {
		if !slices.ContainsFunc(counts, func(shard []int64) bool { return shard[i] > 0 }) {
			return gate.ID
		}
	}
	return ""
}

// chunkProjections returns a function that gives each chunk's hash in turn.
func (s *survey) chunkProjections() func() (ref.Digest, error) {
	r := bufio.NewReader(s.projections.Reader())
	return func() (d ref.Digest, err error) {
		_, err = io.ReadFull(r, d[:])
		return d, err
	}
}

func (s *survey) close() {
	if s != nil {
		_ = s.projections.Close()
	}
}
