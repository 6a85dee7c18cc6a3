// Package profile holds the rules of a run: which evaluator bindings apply to a
// case, how their values become scores, and which gates the scores must pass.
// It does no I/O beyond reading the profile it is handed.
package profile

import "bobr/lib/canon"

// Limits on a profile.
const (
	MaxBytes = 8 << 20 // as given, and as canonical JSON
	MaxDepth = 125     // the stored configuration adds two levels
	MaxGates = 64
)

// EveryCase is the id with which a profile's only group takes every case.
const EveryCase = "*"

// Profile is a checked profile with its defaults filled in. It must not be
// changed, and is safe for concurrent use.
type Profile struct {
	ID, Version string
	Defaults    Defaults
	Groups      []*Group
	Scorecard   Scorecard

	Source     canon.Value // canonical JSON, as parsed
	Agent      canon.Value
	Hash       Hash
	PolicyHash PolicyHash
	Warnings   []string

	selector selector
}

// Hash identifies a profile as it was written.
type Hash string

// PolicyHash identifies the parts of a profile that decide scores and verdicts.
type PolicyHash string

// The JSON form of the types below is the preimage of the policy hash.

// Defaults decide whether a case passes.
type Defaults struct {
	FailOnBlocking bool   `json:"fail_on_any_blocking_failure"`
	MinScore       Number `json:"min_execution_score"`
	Verdict        string `json:"verdict,omitempty"`
}

// Group gives bindings and dimension policies to the cases that select it.
type Group struct {
	ID          string      `json:"id"`
	AppliesTo   AppliesTo   `json:"applies_to"`
	Bindings    []*Binding  `json:"evaluators"`
	Aggregation Aggregation `json:"aggregation"`
}

// AppliesTo says which cases without a case_group select a group.
type AppliesTo struct {
	TaskType string   `json:"task_type"`
	TagsAny  []string `json:"tags_any"`
	TagsAll  []string `json:"tags_all"`
}

// Aggregation lists the dimensions that do not use the default policy.
type Aggregation struct {
	Dimensions map[string]Dimension `json:"dimensions"`
}

// Dimension says how the scores of some bindings combine, and what they weigh in a case.
type Dimension struct {
	Method   string `json:"method"`
	Blocking bool   `json:"blocking"`
	Weight   Number `json:"weight"`
}

const (
	weightedMean = "weighted_mean"
	minScore     = "min_score"
	gatesVerdict = "gates"
)

// Binding is one thing that a worker measures of a case.
type Binding struct {
	ID            string        `json:"id"`
	Ref           string        `json:"ref"`
	Dimension     string        `json:"dimension"`
	PassThreshold Number        `json:"pass_threshold"`
	Required      bool          `json:"required"`
	Blocking      bool          `json:"blocking"`
	Weight        Number        `json:"weight"`
	Config        canon.Value   `json:"config"`
	Normalization Normalization `json:"normalization"`

	// JSON is the canonical text of the fields above.
	JSON []byte `json:"-"`
}

// Scorecard is all that a report needs of a profile.
type Scorecard struct {
	Gates []Gate `json:"gates"` // in byte order of id

	// GatesOnly says that a failed case does not by itself fail the run.
	GatesOnly bool `json:"gates_only"`
	// AnyScorePasses says that no score is low enough to fail a case.
	AnyScorePasses bool `json:"any_score_passes,omitempty"`
}

// Gate is a set of limits on the scores of the cases it selects. A nil limit is not set.
type Gate struct {
	ID                string   `json:"id"`
	Dimension         string   `json:"dimension"`
	BindingID         *string  `json:"binding_id"`
	CaseGroup         *string  `json:"case_group"`
	TagsAll           []string `json:"tags_all"`
	MinMeanScore      *Number  `json:"min_mean_score"`
	ScoreThreshold    *Number  `json:"score_threshold"`
	MinPassRate       *Number  `json:"min_pass_rate"`
	MinCoverage       *Number  `json:"min_coverage"`
	MaxErrorRate      *Number  `json:"max_error_rate"`
	MaxAbstentionRate *Number  `json:"max_abstention_rate"`
}

// targets reports whether the gate looks at this binding.
func (g *Gate) targets(b *Binding) bool {
	return b.Required && b.Dimension == g.Dimension && (g.BindingID == nil || *g.BindingID == b.ID)
}
