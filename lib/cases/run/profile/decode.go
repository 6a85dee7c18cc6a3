package profile

import (
	"fmt"

	"bobr/lib/canon"
)

// decode reads a profile's fields, and returns its gates in the order written.
func (p *Profile) decode(top canon.Fields) []Gate {
	p.ID = top.Get("profile_id").Text()
	p.Version = top.Get("profile_version").Text()
	p.Defaults = decodeDefaults(top.Get("defaults").Object())
	p.Groups = canon.List(top.Get("case_groups"), decodeGroup)

	scorecard := top.Get("scorecard").Or("{}").Object()
	gates := canon.List(scorecard.Get("gates").Or("[]"), decodeGate)
	scorecard.Done()

	agent := top.Get("agent").Or("{}")
	agent.Object()
	p.Agent = agent.Value
	top.Get("description")
	top.Get("persistence")
	if cases := top.Get("cases"); cases.Present() {
		cases.Failf("belongs in a dataset, not in a profile")
	}
	for _, name := range top.Rest() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the profile's field %q is not known, and has no effect", name))
	}
	if p.Defaults.Verdict == gatesVerdict && len(gates) == 0 {
		p.Warnings = append(p.Warnings, "the profile has verdict: gates and has no gates, so the run passes whatever its scores")
	}
	return gates
}

func decodeDefaults(o canon.Fields) Defaults {
	defer o.Done()
	d := Defaults{
		MinScore:       fraction(o.Get("min_execution_score")),
		FailOnBlocking: o.Get("fail_on_any_blocking_failure").Bool(),
	}
	if verdict := o.Get("verdict"); verdict.Present() {
		d.Verdict = verdict.OneOf(gatesVerdict)
	}
	canon.Nullable(o.Get("max_attempts"), notNegative)
	canon.Nullable(o.Get("request_timeout_secs"), notNegative)
	return d
}

func decodeGroup(f canon.Field) *Group {
	o := f.Object()
	defer o.Done()
	g := &Group{ID: o.Get("id").NotBlank()}
	canon.Nullable(o.Get("description"), canon.Field.Text)
	appliesTo := o.Get("applies_to")
	if g.ID == EveryCase {
		appliesTo = appliesTo.Or(`{"task_type":""}`)
	}
	g.AppliesTo = decodeAppliesTo(appliesTo.Object())
	g.Bindings = canon.List(o.Get("evaluators").Or("[]"), decodeBinding)
	g.Aggregation = decodeAggregation(o.Get("aggregation").Or("{}").Object())
	return g
}

func decodeAppliesTo(o canon.Fields) AppliesTo {
	defer o.Done()
	return AppliesTo{
		TaskType: o.Get("task_type").Text(),
		TagsAny:  canon.List(o.Get("tags_any").Or("[]"), canon.Field.Text),
		TagsAll:  canon.List(o.Get("tags_all").Or("[]"), canon.Field.Text),
	}
}

func decodeAggregation(o canon.Fields) Aggregation {
	defer o.Done()
	dimensions := map[string]Dimension{}
	for name, listed := range o.Get("dimensions").Or("{}").Members() {
		d := listed.Object()
		dimensions[name] = Dimension{
			Method:   d.Get("method").OneOf(weightedMean, minScore),
			Blocking: d.Get("blocking").Bool(),
			Weight:   notNegative(d.Get("weight")),
		}
		d.Done()
	}
	return Aggregation{dimensions}
}

func decodeBinding(f canon.Field) *Binding {
	const fromZeroToOne = `{"mapping":{"direction":"higher_is_better","max":1,"min":0,"type":"linear"},"method":"numeric"}`
	o := f.Object()
	defer o.Done()
	b := &Binding{
		ID:            identifier(o.Get("id")),
		Ref:           o.Get("ref").NotBlank(),
		Dimension:     o.Get("dimension").NotBlank(),
		PassThreshold: fraction(o.Get("pass_threshold")),
		Blocking:      o.Get("blocking").Or("false").Bool(),
		Weight:        notNegative(o.Get("weight").Or("1")),
		Config:        o.Get("config").Or("{}").Value,
		Normalization: decodeNormalization(o.Get("normalization").Or(fromZeroToOne).Object()),
	}
	if o.Get("normalization").Value == nil {
		b.Normalization = unstated{b.Normalization}
	}
	required := o.Get("required").Or("true")
	b.Required = required.Bool() || required.Value.Kind() != canon.Bool // a wrong value is one problem, not three
	if !b.Required && (b.Blocking || b.Weight != 0) {
		o.Failf("an optional binding must have blocking: false and weight: 0")
	}
	return b
}

func decodeGate(f canon.Field) Gate {
	o := f.Object()
	defer o.Done()
	limit := func(name string) *Number { return canon.Nullable(o.Get(name), fraction) }
	tags := o.Get("tags_all").Or("[]")
	g := Gate{
		ID:                identifier(o.Get("id")),
		Dimension:         o.Get("dimension").NotBlank(),
		BindingID:         canon.Nullable(o.Get("binding_id"), identifier),
		CaseGroup:         canon.Nullable(o.Get("case_group"), canon.Field.NotBlank),
		TagsAll:           canon.List(tags, func(tag canon.Field) string { return shortName(tag, 128) }),
		MinMeanScore:      limit("min_mean_score"),
		ScoreThreshold:    limit("score_threshold"),
		MinPassRate:       limit("min_pass_rate"),
		MinCoverage:       limit("min_coverage"),
		MaxErrorRate:      limit("max_error_rate"),
		MaxAbstentionRate: limit("max_abstention_rate"),
	}
	if len(g.TagsAll) > 16 {
		tags.Failf("has %d tags; the limit is 16", len(g.TagsAll))
	}
	switch {
	case (g.ScoreThreshold == nil) != (g.MinPassRate == nil):
		o.Failf("score_threshold and min_pass_rate must be set together")
	case g.MinMeanScore == nil && g.MinPassRate == nil && g.MinCoverage == nil && g.MaxErrorRate == nil && g.MaxAbstentionRate == nil:
		o.Failf("sets no limit; give min_mean_score, min_pass_rate, min_coverage, max_error_rate or max_abstention_rate")
	}
	return g
}
