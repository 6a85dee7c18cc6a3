package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Flip is a case whose status differs between two runs.
type Flip struct {
	Change string `json:"change"` // fixed, regressed, or changed if it passed in neither
	result.Key
	From      profile.Status `json:"from"`
	To        profile.Status `json:"to"`
	FromScore *float64       `json:"from_score"`
	ToScore   *float64       `json:"to_score"`
}

// Comparison sums the cases that two runs share: those of equal content.
type Comparison struct {
	Change    string            `json:"change"` // always "summary", which tells it from a Flip
	A         uuid.UUID         `json:"a"`
	B         uuid.UUID         `json:"b"`
	StatusA   catalog.RunStatus `json:"status_a"`
	StatusB   catalog.RunStatus `json:"status_b"`
	Shared    int64             `json:"shared"`
	OnlyA     int64             `json:"only_a"`
	OnlyB     int64             `json:"only_b"`
	Fixed     int64             `json:"fixed"`
	Regressed int64             `json:"regressed"`
	Scored    int64             `json:"scored"`      // in both runs; the means are over these
	Lost      int64             `json:"lost_scores"` // scored in A but not in B
	MeanA     *float64          `json:"mean_a"`
	MeanB     *float64          `json:"mean_b"`
	Delta     *float64          `json:"mean_change"`

	sumA, sumB, sumLost profile.Nanos
}

// Check fails if the mean fell by more than maxDrop over the shared cases that A
// scored, or if that cannot be told. A score that B lacks counts as 0, so that errors cannot hide a fall.
func (c *Comparison) Check(maxDrop float64) error {
	fall, cases := c.sumA+c.sumLost-c.sumB, c.Scored+c.Lost
	switch {
	case c.StatusA != catalog.RunCompleted || c.StatusB != catalog.RunCompleted:
		return fault.Failed.Errorf("the runs are %s and %s; only completed runs can pass a comparison", c.StatusA, c.StatusB)
	case cases == 0:
		return fault.Failed.Errorf("the runs share no case that the first one scored")
	case fall > profile.ToNanos(maxDrop)*profile.Nanos(cases):
		return fault.Failed.Errorf("the mean fell by %.9g over %d cases, %d of which lost their score; the limit is %v", fall.Mean(cases), cases, c.Lost, maxDrop)
	}
	return nil
}

// item is a case of one run, without pointers so that it can be sorted on disk.
type item struct {
	hash    dataset.CaseHash
	id      uuid.UUID
	ordinal int
	status  uint8 // a position in profile.Statuses
	scored  bool
	score   float64
}

func (i item) scoreOrNil() *float64 {
	if !i.scored {
		return nil
	}
	return &i.score
}

func (i *item) key() uint64 { return binary.BigEndian.Uint64(i.hash[:]) }

func byHash(a, b *item) int { return bytes.Compare(a.hash[:], b.hash[:]) }

// byContent keeps cases of equal content in the order of their run, so that repeats pair off one by one.
func byContent(a, b *item) int { return cmp.Or(byHash(a, b), cmp.Compare(a.ordinal, b.ordinal)) }

// Compare pairs the cases of two runs by content, in bounded memory, and calls
// visit for each flip in the order of b. A flip has the id and ordinal that the case has in b.
func Compare(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, a, b catalog.Run, visit func(Flip) error) (*Comparison, error) {
	if a.Policy != b.Policy {
		observe.Warnf(ctx, "the runs have different aggregation policies, so equal answers may have different scores")
	}
	space := new(scratch.Space)
	var sides [2]*scratch.Sorter[item]
	for i, run := range []catalog.Run{a, b} {
		sides[i] = scratch.NewKeyedSorter(space, (*item).key, byContent)
		defer sides[i].Close()
		err := Results(ctx, c, storage, run, Query{}, func(line Line) error {
			one := item{hash: line.Hash, id: line.ID, ordinal: line.Ordinal, status: uint8(slices.Index(profile.Statuses(), line.Status))}
			if line.Score != nil {
				one.scored, one.score = true, *line.Score
			}
			sides[i].Add(one)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	flips := scratch.NewKeyedSorter(space, func(both *[2]item) uint64 { return uint64(both[1].ordinal) }, nil)
	defer flips.Close()
	sum := &Comparison{Change: "summary", A: a.ID, B: b.ID, StatusA: a.Status, StatusB: b.Status}
	pair(sides[0].Sorted(), sides[1].Sorted(), func(before, after item) {
		sum.add(before, after)
		if before.status != after.status {
			flips.Add([2]item{before, after})
		}
	})
	if err := errors.Join(sides[0].Err(), sides[1].Err()); err != nil {
		return nil, err
	}
	for both := range flips.Sorted() {
		if err := visit(sum.flip(both[0], both[1])); err != nil {
			return nil, err
		}
	}
	sum.finish(a, b)
	return sum, flips.Err()
}

func pair(a, b iter.Seq[item], visit func(before, after item)) {
	next, stop := iter.Pull(a)
	defer stop()
	before, more := next()
	for after := range b {
		for more && byHash(&before, &after) < 0 {
			before, more = next()
		}
		if more && before.hash == after.hash {
			visit(before, after)
			before, more = next()
		}
	}
}

func (c *Comparison) add(before, after item) {
	c.Shared++
	switch {
	case before.scored && after.scored:
		c.Scored++
		c.sumA += profile.ToNanos(before.score)
		c.sumB += profile.ToNanos(after.score)
	case before.scored:
		c.Lost++
		c.sumLost += profile.ToNanos(before.score)
	}
}

func (c *Comparison) flip(before, after item) Flip {
	f := Flip{
		Change: "changed", Key: result.Key{ID: after.id, Ordinal: after.ordinal, Hash: after.hash},
		From: profile.Statuses()[before.status], To: profile.Statuses()[after.status], FromScore: before.scoreOrNil(), ToScore: after.scoreOrNil(),
	}
	if f.To == profile.Passed {
		f.Change = "fixed"
		c.Fixed++
	} else if f.From == profile.Passed {
		f.Change = "regressed"
		c.Regressed++
	}
	return f
}

func (c *Comparison) finish(a, b catalog.Run) {
	c.OnlyA, c.OnlyB = int64(a.CaseCount)-c.Shared, int64(b.CaseCount)-c.Shared
	if c.Scored > 0 {
		c.MeanA, c.MeanB, c.Delta = new(c.sumA.Mean(c.Scored)), new(c.sumB.Mean(c.Scored)), new((c.sumB - c.sumA).Mean(c.Scored))
	}
}
