package result

import (
	"bytes"
	"encoding/hex"
	"strconv"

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

// Cases judges every case of the sheet, counting it in tally.
func (s *Sheet) Cases(tally *profile.Tally) []Case {
	cases := make([]Case, len(s.rows))
	var marks []profile.Mark
	for i, r := range s.rows {
		c := Case{Key: r.Key, Results: []Result{}}
		marks = append(marks[:0], make([]profile.Mark, len(r.slots))...)
		reused := 0
		for j := range r.slots {
			if place := &r.slots[j]; place.answered() {
				marks[j], c.Results = place.mark(), append(c.Results, place.Result)
				if place.Reused {
					reused++
				}
			}
		}
		verdict := r.Count(marks, tally)
		c.Status = verdict.Status
		if verdict.Scored {
			c.Score = &verdict.Score
		}
		tally.Reused.Results += int64(reused)
		if reused > 0 && reused == len(c.Results) && s.Wanted(i) == nil {
			tally.Reused.Cases++
		}
		cases[i] = c
	}
	return cases
}

// Seal encodes the sheet. Outputs, if not nil, must be stored and then named in the record.
func (s *Sheet) Seal() (record Record, outputs []byte) {
	record = Record{Tally: s.scorecard.NewTally(), Cases: make([]byte, 0, 256*len(s.rows))}
	cases := s.Cases(record.Tally)
	for i := range cases {
		if len(cases[i].Results) > 0 {
			record.Cases = append(cases[i].AppendMembers(append(record.Cases, '{'), false), "}\n"...)
		}
	}
	record.Digest = digest(cases)
	return record, encodeOutputs(cases, s.outputBytes)
}

// digest hashes the canonical array of all results, each with its case_id.
func digest(cases []Case) string {
	hasher := blake3.New()
	text, separator := []byte{'['}, ""
	for _, c := range cases {
		for _, r := range c.Results {
			text = append(append(text, separator...), '{')
			text = appendText(text, "binding_id", r.BindingID)
			text = appendText(text, "case_id", c.ID.String())
			text = appendText(text, "message", r.Message)
			text = appendText(text, "outcome", string(r.Outcome))
			text = appendValue(text, "output", r.Output)
			text = appendText(text, "unit", r.Unit)
			text = append(appendValue(text, "value", r.Value), '}')
			_, _ = hasher.Write(text)
			text, separator = text[:0], ","
		}
	}
	_, _ = hasher.Write(append(text, ']'))
	return hex.EncodeToString(hasher.Sum(nil))
}

// AppendMembers appends the case's members, in canonical form, to the object in
// which dst ends. It is written by hand because every case of every run passes here.
func (c *Case) AppendMembers(dst []byte, outputs bool) []byte {
	dst = append(canon.AppendName(c.Key.AppendMembers(dst), "results"), '[')
	for _, r := range c.Results {
		dst = appendText(append(canon.AppendComma(dst), '{'), "binding_id", r.BindingID)
		dst = appendText(appendText(dst, "message", r.Message), "outcome", string(r.Outcome))
		if outputs {
			dst = appendValue(dst, "output", r.Output)
		}
		if r.Reused {
			dst = append(dst, `,"reused":true`...)
		}
		if r.Score != nil {
			dst = canon.AppendFloat(canon.AppendName(dst, "score"), *r.Score)
		}
		dst = append(appendValue(appendText(dst, "unit", r.Unit), "value", r.Value), '}')
	}
	dst = append(dst, `],"score":`...)
	if c.Score == nil {
		dst = append(dst, "null"...)
	} else {
		dst = canon.AppendFloat(dst, *c.Score)
	}
	return appendText(dst, "status", string(c.Status))
}

// AppendMembers appends the key's members to the object in which dst ends.
func (k Key) AppendMembers(dst []byte) []byte {
	dst = hex.AppendEncode(append(canon.AppendName(dst, "case_hash"), '"'), k.Hash[:])
	dst = appendText(append(dst, '"'), "case_id", k.ID.String())
	return strconv.AppendInt(canon.AppendName(dst, "case_ordinal"), int64(k.Ordinal), 10)
}

func appendText(dst []byte, name, text string) []byte {
	if text == "" {
		return dst
	}
	return canon.AppendString(canon.AppendName(dst, name), text)
}

func appendValue(dst []byte, name string, value canon.Value) []byte {
	if value == nil {
		return dst
	}
	return append(canon.AppendName(dst, name), value...)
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
	for _, object := range outputs {
		if err := attachOutputs(cases, object); err != nil {
			return nil, err
		}
	}
	return cases, nil
}
