package profile

import "fmt"

// decode reads a profile's fields, and returns its gates in the order written.
func (p *Profile) decode(top *object) []Gate {
	p.ID = top.get("profile_id").text()
	p.Version = top.get("profile_version").text()
	p.Defaults = decodeDefaults(top.get("defaults").object())
	p.Groups = list(top.get("case_groups"), decodeGroup)

	scorecard := top.get("scorecard").or("{}").object()
	gates := list(scorecard.get("gates").or("[]"), decodeGate)
	scorecard.done()

	agent := top.get("agent").or("{}")
	agent.object()
	p.Agent = agent.raw
	top.get("description")
	top.get("persistence")
	if cases := top.get("cases"); cases.raw != nil {
		cases.failf("belongs in a dataset, not in a profile")
	}
	for _, name := range top.rest() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the profile's field %q is not known, and has no effect", name))
	}
	if p.Defaults.Verdict == gatesVerdict && len(gates) == 0 {
		p.Warnings = append(p.Warnings, "the profile has verdict: gates and has no gates, so the run passes whatever its scores")
	}
	return gates
}

func decodeDefaults(o *object) Defaults {
	defer o.done()
	d := Defaults{
		MinScore:       o.get("min_execution_score").unit(),
		FailOnBlocking: o.get("fail_on_any_blocking_failure").boolean(),
	}
	if verdict := o.get("verdict"); verdict.raw != nil {
		d.Verdict = verdict.oneOf(gatesVerdict)
	}
	nullable(o.get("max_attempts"), node.weight)
	nullable(o.get("request_timeout_secs"), node.weight)
	return d
}

func decodeGroup(n node) *Group {
	o := n.object()
	defer o.done()
	g := &Group{ID: o.get("id").name()}
	nullable(o.get("description"), node.text)
	appliesTo := o.get("applies_to")
	if g.ID == EveryCase {
		appliesTo = appliesTo.or(`{"task_type":""}`)
	}
	g.AppliesTo = decodeAppliesTo(appliesTo.object())
	g.Bindings = list(o.get("evaluators").or("[]"), decodeBinding)
	g.Aggregation = decodeAggregation(o.get("aggregation").or("{}").object())
	return g
}

func decodeAppliesTo(o *object) AppliesTo {
	defer o.done()
	return AppliesTo{
		TaskType: o.get("task_type").text(),
		TagsAny:  list(o.get("tags_any").or("[]"), node.text),
		TagsAll:  list(o.get("tags_all").or("[]"), node.text),
	}
}

func decodeAggregation(o *object) Aggregation {
	defer o.done()
	listed := o.get("dimensions").or("{}").object()
	dimensions := map[string]Dimension{}
	for _, name := range listed.rest() {
		d := listed.get(name).object()
		dimensions[name] = Dimension{
			Method:   d.get("method").oneOf(weightedMean, minScore),
			Blocking: d.get("blocking").boolean(),
			Weight:   d.get("weight").weight(),
		}
		d.done()
	}
	return Aggregation{dimensions}
}

func decodeBinding(n node) *Binding {
	const fromZeroToOne = `{"mapping":{"direction":"higher_is_better","max":1,"min":0,"type":"linear"},"method":"numeric"}`
	o := n.object()
	defer o.done()
	b := &Binding{
		ID:            o.get("id").id(),
		Ref:           o.get("ref").name(),
		Dimension:     o.get("dimension").name(),
		PassThreshold: o.get("pass_threshold").unit(),
		Blocking:      o.get("blocking").or("false").boolean(),
		Weight:        o.get("weight").or("1").weight(),
		Config:        o.get("config").or("{}").raw,
		Normalization: decodeNormalization(o.get("normalization").or(fromZeroToOne).object()),
	}
	b.Required = true
	o.get("required").or("true").into(&b.Required, "true or false")
	if !b.Required && (b.Blocking || b.Weight != 0) {
		o.failf("an optional binding must have blocking: false and weight: 0")
	}
	return b
}

func decodeGate(n node) Gate {
	o := n.object()
	defer o.done()
	limit := func(name string) *Number { return nullable(o.get(name), node.unit) }
	tags := o.get("tags_all").or("[]")
	g := Gate{
		ID:                o.get("id").id(),
		Dimension:         o.get("dimension").name(),
		BindingID:         nullable(o.get("binding_id"), node.id),
		CaseGroup:         nullable(o.get("case_group"), node.name),
		TagsAll:           list(tags, func(tag node) string { return tag.shortName(128) }),
		MinMeanScore:      limit("min_mean_score"),
		ScoreThreshold:    limit("score_threshold"),
		MinPassRate:       limit("min_pass_rate"),
		MinCoverage:       limit("min_coverage"),
		MaxErrorRate:      limit("max_error_rate"),
		MaxAbstentionRate: limit("max_abstention_rate"),
	}
	if len(g.TagsAll) > 16 {
		tags.failf("has %d tags; the limit is 16", len(g.TagsAll))
	}
	switch {
	case (g.ScoreThreshold == nil) != (g.MinPassRate == nil):
		o.failf("score_threshold and min_pass_rate must be set together")
	case g.MinMeanScore == nil && g.MinPassRate == nil && g.MinCoverage == nil && g.MaxErrorRate == nil && g.MaxAbstentionRate == nil:
		o.failf("sets no limit; give min_mean_score, min_pass_rate, min_coverage, max_error_rate or max_abstention_rate")
	}
	return g
}
