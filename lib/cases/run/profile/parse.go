package profile

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Read reads a profile file, JSON or YAML.
func Read(r io.Reader, name string) (*Profile, error) {
	source, err := canon.ReadDocument(r, name, MaxBytes)
	if err != nil {
		return nil, err
	}
	p, err := Parse(source)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %w", name, err).WithHint("docs/profiles.md lists every field")
	}
	return p, nil
}

// Parse checks a profile. Its error lists everything that is wrong.
func Parse(source canon.Value) (*Profile, error) {
	if len(source) > MaxBytes {
		return nil, fmt.Errorf("the profile is larger than %d MiB as canonical JSON", MaxBytes>>20)
	}
	if err := source.Expect(canon.Object); err != nil {
		return nil, fmt.Errorf("not a profile: %w", err)
	}
	if _, err := (&canon.Parser{MaxDepth: MaxDepth}).Append(nil, source); err != nil {
		return nil, fmt.Errorf("the profile nests more than %d levels deep", MaxDepth)
	}
	p, found := &Profile{Source: source, Hash: Hash(ref.Sum(source).String())}, &problems{}
	gates := p.decode(found.Start(source).Object())
	p.check(gates, found)
	if found.Err() != nil {
		return nil, found
	}
	p.PolicyHash = PolicyHash(ref.Sum(p.policy(gates)).String())
	for _, g := range p.Groups {
		for _, b := range g.Bindings {
			b.JSON = canon.MustMarshal(b)
		}
	}
	slices.SortFunc(gates, func(a, b Gate) int { return cmp.Compare(a.ID, b.ID) })
	p.Scorecard = Scorecard{Gates: gates, GatesOnly: p.Defaults.Verdict == gatesVerdict, AnyScorePasses: p.anyScorePasses()}
	p.index()
	return p, nil
}

// policy is the preimage of the policy hash, with the gates in the order written.
func (p *Profile) policy(gates []Gate) canon.Value {
	return canon.MustMarshal(map[string]any{
		"case_groups": p.Groups,
		"defaults":    p.Defaults,
		"scorecard":   map[string]any{"gates": gates},
	})
}

// Generate returns the profile of a run that was given none. Every case has one
// binding, "score", which passes from 0.5; the run passes by the gate alone.
func Generate(minMeanScore, minCoverage float64) (*Profile, error) {
	const text = `{"profile_id": "generated", "profile_version": "1",
		"defaults": {"min_execution_score": 0.5, "fail_on_any_blocking_failure": false, "verdict": "gates"},
		"case_groups": [{"id": "*", "evaluators": [{"id": "score", "ref": "score", "dimension": "score",
			"pass_threshold": 0.5, "normalization": {"method": "score"}}]}],
		"scorecard": {"gates": [{"id": "score", "dimension": "score", "min_mean_score": %v, "min_coverage": %v}]}}`
	if !(minMeanScore >= 0 && minMeanScore <= 1 && minCoverage >= 0 && minCoverage <= 1) {
		return nil, fault.Usage.Errorf("the least score and the least coverage must be numbers from 0 to 1").WithHint("write 80%% as 0.8")
	}
	source, err := canon.Parse(fmt.Appendf(nil, text, minMeanScore, minCoverage))
	if err != nil {
		return nil, err
	}
	return Parse(source)
}

// Refs returns the distinct evaluator references, in byte order.
func (p *Profile) Refs() (refs []string) {
	for _, g := range p.Groups {
		for _, b := range g.Bindings {
			refs = append(refs, b.Ref)
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}
