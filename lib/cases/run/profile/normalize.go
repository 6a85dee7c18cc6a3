package profile

import (
	"errors"
	"fmt"
	"strings"

	"bobr/lib/canon"
)

// Normalization turns what a worker reported into a score from 0 to 1.
type Normalization interface {
	// Score takes a bool, a float64 or a string, and the unit reported with it
	// or "". A value outside the domain is an error, never clamped.
	Score(value any, unit string) (float64, error)
}

func decodeNormalization(o canon.Fields) Normalization {
	var n Normalization
	switch method := o.Get("method").OneOf("score", "binary", "ordinal", "numeric"); method {
	case "score":
		n = plainScore{method}
	case "binary":
		n = binary{method, fraction(o.Get("false_score")), fraction(o.Get("true_score"))}
	case "ordinal":
		n = ordinal{method, decodeLabels(o.Get("values"))}
	case "numeric":
		unit := canon.Nullable(o.Get("unit"), func(f canon.Field) string { return shortName(f, 64) })
		n = numeric{method, unit, decodeMapping(o.Get("mapping").Object())}
	default:
		return nil
	}
	o.Done()
	return n
}

type plainScore struct {
	Method string `json:"method"`
}

func (plainScore) Score(value any, _ string) (float64, error) {
	switch v := value.(type) {
	case bool:
		return binary{False: 0, True: 1}.Score(v, "")
	case float64:
		return v, within(v, 0, 1)
	}
	return 0, errors.New("the value must be a boolean or a number from 0 to 1")
}

// unstated is the normalization of a binding that gives none. It is written, and so
// hashed, as the numeric one that it holds, and also takes a boolean.
type unstated struct{ Normalization }

func (u unstated) MarshalJSON() ([]byte, error) { return canon.Marshal(u.Normalization) }

func (u unstated) Score(value any, unit string) (float64, error) {
	if _, isNumber := value.(float64); isNumber {
		return u.Normalization.Score(value, unit)
	}
	return plainScore{}.Score(value, unit)
}

type binary struct {
	Method string `json:"method"`
	False  Number `json:"false_score"`
	True   Number `json:"true_score"`
}

func (b binary) Score(value any, _ string) (float64, error) {
	switch value {
	case true:
		return float64(b.True), nil
	case false:
		return float64(b.False), nil
	}
	return 0, errors.New("the value must be a boolean")
}

type ordinal struct {
	Method string            `json:"method"`
	Values map[string]Number `json:"values"`
}

func decodeLabels(f canon.Field) map[string]Number {
	scores := map[string]Number{}
	for label, score := range f.Members() {
		if strings.TrimSpace(label) == "" || len(label) > 256 {
			score.Failf("a label must have at most 256 bytes and not be blank")
		}
		scores[label] = fraction(score)
	}
	if len(scores) < 1 || len(scores) > 256 {
		f.Failf("must have 1 to 256 labels")
	}
	return scores
}

func (o ordinal) Score(value any, _ string) (float64, error) {
	label, _ := value.(string)
	score, known := o.Values[label]
	if !known {
		return 0, errors.New("the value must be one of the binding's labels")
	}
	return float64(score), nil
}

type numeric struct {
	Method  string  `json:"method"`
	Unit    *string `json:"unit"`
	Mapping mapping `json:"mapping"`
}

func (n numeric) Score(value any, unit string) (float64, error) {
	v, ok := value.(float64)
	switch {
	case !ok:
		return 0, errors.New("the value must be a number")
	case n.Unit == nil && unit != "":
		return 0, errors.New("the value must have no unit")
	case n.Unit != nil && unit != *n.Unit:
		return 0, fmt.Errorf("the unit must be %q", *n.Unit)
	}
	low, high := n.Mapping.domain()
	if err := within(v, low, high); err != nil {
		return 0, err
	}
	return n.Mapping.score(Number(v)), nil
}

func within(v float64, low, high Number) error {
	if Number(v) < low || Number(v) > high {
		return fmt.Errorf("the value must be from %v to %v", low, high)
	}
	return nil
}
