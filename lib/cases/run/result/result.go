// Package result takes what workers report about a chunk's cases, scores it,
// and encodes it for the chunk's receipt. It knows no storage and no SQL.
package result

import (
	"strings"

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
	maxKeptBytes  = 256
	maxUsageBytes = 1024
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

// score normalises a completed result. One that cannot be scored becomes an error that says why.
func (r *Result) score(b *profile.Binding) (err error) {
	r.BindingID, r.Score = b.ID, nil
	if r.Outcome == profile.Completed {
		var score float64
		if score, err = b.Normalization.Score(scalar(r.Value), r.Unit); err == nil {
			r.Score = &score
		} else {
			r.fail(err)
		}
	}
	if len(r.Value.Bytes()) > maxKeptBytes {
		r.Value = nil
	}
	if len(r.Unit) > maxKeptBytes {
		r.Unit = ""
	}
	return err
}

// fail makes the result an error, with the cause before its own message.
func (r *Result) fail(cause error) {
	message := cause.Error()
	if r.Message != "" {
		message += "; " + r.Message
	}
	r.Outcome, r.Score, r.Message = profile.Error, nil, cutText(message, MaxMessageBytes)
}

// cutText returns at most limit bytes of text, ending on a whole character.
func cutText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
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
