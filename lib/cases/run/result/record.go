package result

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/zeebo/blake3"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// Record is a chunk's results as the catalog keeps them.
type Record struct {
	Tally   *profile.Tally
	Cases   []byte // a line for each case that has a result, without its outputs
	Digest  string // of the accepted results, outputs included
	Outputs Parts  // nil if no result has one
}

// Tally counts the results so far.
func (s *Sheet) Tally() *profile.Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	tally := s.scorecard.NewTally()
	s.judge(tally, func(*Case) {})
	return tally
}

// judge counts every case in tally, and calls visit with those that have a result. Visit must not keep the case.
func (s *Sheet) judge(tally *profile.Tally, visit func(*Case)) {
	var marks []profile.Mark
	var c Case
	for i := range s.rows {
		r := &s.rows[i]
		marks, c = marks[:0], Case{Key: r.Key, Results: c.Results[:0]}
		for j := range r.slots {
			marks = append(marks, r.slots[j].mark())
			if r.slots[j].state != open {
				c.Results = append(c.Results, r.slots[j].Result)
			}
		}
		whole := verdictOf(r.Count(marks, tally))
		if len(c.Results) == 0 {
			continue
		}
		c.Status, c.Score = whole.Status, whole.Score
		if s.repeats > 1 {
			for repeat := range slices.Chunk(marks, len(r.Bindings)) {
				c.Repeats = append(c.Repeats, verdictOf(r.Judge(repeat)))
			}
		}
		s.countSources(r, c.Results, tally)
		visit(&c)
	}
}

func verdictOf(v profile.Verdict) Verdict {
	if !v.Scored {
		return Verdict{Status: v.Status}
	}
	return Verdict{v.Status, new(v.Score)}
}

// countSources counts which of a case's results were reused, and what the others cost.
func (s *Sheet) countSources(r *row, results []Result, tally *profile.Tally) {
	reused := 0
	for i := range results {
		if results[i].Reused {
			reused++
			continue
		}
		tally.Totals.Add(spent(results[i].Usage))
		tally.Totals.Add(spent(results[i].JudgeUsage))
	}
	tally.Reused.Results += int64(reused)
	whole := reused == len(results)
	for repeat := 0; whole && repeat < s.repeats; repeat++ {
		whole = r.wanted(repeat) == nil
	}
	if whole {
		tally.Reused.Cases++
	}
}

func spent(object canon.Value) (totals profile.Totals) {
	usage := ParseUsage(object)
	for _, tokens := range []*int64{usage.InputTokens, usage.OutputTokens} {
		if tokens != nil {
			totals.Tokens += *tokens
		}
	}
	if usage.Cost != nil {
		totals.Cost = *usage.Cost
	}
	return totals
}

// Seal encodes the results so far. The outputs that came since the last call leave the sheet,
// as objects to which describe gives a reference. They must be stored before this or any later record is.
func (s *Sheet) Seal(describe func(object []byte) *ref.Verified) (record Record, objects []*ref.Verified) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record = Record{Tally: s.scorecard.NewTally(), Cases: make([]byte, 0, 256*len(s.rows)*s.repeats)}
	digest := newDigester()
	s.judge(record.Tally, func(c *Case) {
		record.Cases = append(c.AppendMembers(append(record.Cases, '{'), false), "}\n"...)
		digest.add(c)
	})
	record.Digest = digest.sum(s.stored)
	objects, parts := s.takeOutputs().Take(describe)
	s.stored = append(s.stored, parts...)
	record.Outputs, s.changed = slices.Clone(s.stored), false
	return record, objects
}

// digester hashes the canonical array of all results, each with its case_id,
// and then the digests of the objects with those outputs that the results no longer hold.
type digester struct {
	hasher *blake3.Hasher
	text   []byte // not yet hashed
}

func newDigester() *digester { return &digester{blake3.New(), []byte{'['}} }

func (d *digester) add(c *Case) {
	const batch = 16 << 10 // BLAKE3 is several times faster on long input
	for _, r := range c.Results {
		if len(d.text) > batch {
			last := len(d.text) - 1
			_, _ = d.hasher.Write(d.text[:last])
			d.text = append(d.text[:0], d.text[last])
		}
		r.Score, r.Reused, r.NullOutput = nil, false, false // none of these was reported
		d.text = (&Entry{c.ID, r}).AppendJSON(canon.AppendComma(d.text))
	}
}

func (d *digester) sum(stored Parts) string {
	d.text = append(d.text, ']')
	for _, part := range stored {
		d.text = append(d.text, part.Digest[:]...)
	}
	_, _ = d.hasher.Write(d.text)
	return hex.EncodeToString(d.hasher.Sum(nil))
}

// Decode returns the record's cases, with the outputs in those of its objects that are given.
func (r *Record) Decode(outputs ...*ref.Verified) ([]Case, error) {
	cases := make([]Case, 0, bytes.Count(r.Cases, []byte{'\n'}))
	var parser canon.Parser
	for line := range bytes.Lines(r.Cases) {
		var c Case
		parsed, err := parser.Append(make([]byte, 0, len(line)), line)
		if err == nil {
			err = canon.Value(parsed).Decode(&c)
		}
		if err != nil {
			return nil, fault.Corrupt.Errorf("the catalog holds damaged results: %v", err).WithHint("restore the catalog from a backup")
		}
		cases = append(cases, c)
	}
	if len(outputs) == 0 {
		return cases, nil
	}
	return cases, attachOutputs(cases, outputs)
}
