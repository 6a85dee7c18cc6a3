// Package result takes what workers report about a chunk's cases, scores it,
// and encodes it for the chunk's receipt. It knows no storage and no SQL.
package result

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
)

// Limits on one result.
const (
	MaxOutputBytes  = 1 << 20 // as canonical JSON
	MaxMessageBytes = 1024
	MaxLineBytes    = 8 << 20 // room for the largest output, however it is escaped
	MaxDepth        = 120     // leaves room for what is printed around an output

	// maxKeptBytes admits every label and unit that a profile can name. A longer
	// value is most likely an answer, which belongs in storage and not in SQL.
	maxKeptBytes = 256
)

// Key says which case a result is about.
type Key struct {
	ID      uuid.UUID        `json:"case_id"`
	Ordinal int              `json:"case_ordinal"`
	Hash    dataset.CaseHash `json:"case_hash"`
}

// Case is the verdict on a case, with the results that led to it.
type Case struct {
	Key
	Status  profile.Status `json:"status"`
	Score   *float64       `json:"score"`             // the mean of its scored repeats
	Repeats []Verdict      `json:"repeats,omitempty"` // nil unless the run repeats its cases
	Results []Result       `json:"results"`           // by repeat, then in byte order of binding
}

// Verdict is that on one repeat of a case.
type Verdict struct {
	Status profile.Status `json:"status"`
	Score  *float64       `json:"score"`
}

// Result is what was accepted for one binding of a case.
type Result struct {
	BindingID string          `json:"binding_id"`
	Outcome   profile.Outcome `json:"outcome"`
	Value     canon.Value     `json:"value,omitempty"`
	Unit      string          `json:"unit,omitempty"`
	Score     *float64        `json:"score,omitempty"` // set exactly when completed
	Message   string          `json:"message,omitempty"`
	Reused    bool            `json:"reused,omitempty"`
	Repeat    int             `json:"repeat,omitempty"`

	Answer     canon.Value `json:"answer,omitempty"`   // what the scorer found in the output
	Unparsed   bool        `json:"unparsed,omitempty"` // it found no answer
	Usage      canon.Value `json:"usage,omitempty"`    // see ParseUsage
	JudgeUsage canon.Value `json:"judge_usage,omitempty"`
	NullOutput bool        `json:"null_output,omitempty"`

	// Output alone is kept in object storage, and not in the catalog.
	Output canon.Value `json:"output,omitempty"`
}

func (r *Result) mark() profile.Mark {
	if r.Score == nil {
		return profile.Mark{Outcome: r.Outcome}
	}
	return profile.Mark{Outcome: r.Outcome, Score: *r.Score}
}

// decode reads the members of a worker's line. A null counts as absent, except
// as an output. Errors quote no value, since one may hold part of a case.
func decode(members []canon.Member) (id uuid.UUID, r Result, err error) {
	var caseID, outcome string
	for _, m := range members {
		switch string(m.Name) {
		case "case_id":
			caseID, err = text(m)
		case "binding_id":
			r.BindingID, err = text(m)
		case "outcome":
			outcome, err = text(m)
		case "unit":
			r.Unit, err = text(m)
		case "message":
			r.Message, err = text(m)
		case "value":
			if m.Value.Kind() != canon.Null {
				r.Value = m.Value
			}
		case "output":
			r.Output = m.Value
		default:
			err = fmt.Errorf("unknown member %.40q; a result has case_id, binding_id, outcome, value, unit, message and output", m.Name)
		}
		if err != nil {
			return id, r, err
		}
	}
	if id, err = uuid.Parse(caseID); err != nil {
		return id, r, errors.New("case_id must be the id of a case")
	}
	r.Outcome = profile.Outcome(outcome)
	if outcome == "" {
		r.Outcome = profile.Completed
	}
	if err := r.check(); err != nil {
		return id, r, fmt.Errorf("case %s: %w", id, err)
	}
	return id, r, nil
}

func text(m canon.Member) (string, error) {
	if kind := m.Value.Kind(); kind != canon.Text && kind != canon.Null {
		return "", fmt.Errorf("%s must be a string, not %v", m.Name, kind)
	}
	return m.Value.Text(), nil
}

func (r *Result) check() error {
	completed, kind := r.Outcome == profile.Completed, r.Value.Kind()
	switch {
	case !completed && r.Outcome != profile.Error && r.Outcome != profile.Abstained:
		return errors.New(`outcome must be "completed", "error" or "abstained"`)
	case completed && (kind == canon.Absent || kind == canon.Array || kind == canon.Object):
		return errors.New("value must be a boolean, a number or a string")
	case !completed && kind != canon.Absent:
		return fmt.Errorf("a result whose outcome is %q has no value", r.Outcome)
	case len(r.Message) > MaxMessageBytes:
		return fmt.Errorf("message has %d bytes; the limit is %d", len(r.Message), MaxMessageBytes)
	case len(r.Output) > MaxOutputBytes:
		return fmt.Errorf("output has %d bytes; the limit is %d", len(r.Output), MaxOutputBytes)
	}
	return nil
}

// score normalises a completed result. One that cannot be scored becomes an error that says why.
func (r *Result) score(b *profile.Binding) {
	r.BindingID = b.ID
	if r.Outcome == profile.Completed {
		if score, err := b.Normalization.Score(scalar(r.Value), r.Unit); err == nil {
			r.Score = &score
		} else if r.Outcome = profile.Error; r.Message == "" {
			r.Message = err.Error()
		} else {
			r.Message = err.Error() + "; " + r.Message
		}
	}
	if len(r.Value.Bytes()) > maxKeptBytes {
		r.Value = nil
	}
	if len(r.Unit) > maxKeptBytes {
		r.Unit = ""
	}
}

func scalar(v canon.Value) any {
	if number, ok := v.Float(); ok {
		return number
	}
	if v.Kind() == canon.Bool {
		return string(v) == "true"
	}
	return v.Text()
}
