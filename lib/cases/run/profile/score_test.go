package profile

import (
	"fmt"
	"strings"
	"testing"
)

func TestNormalization(t *testing.T) {
	const refused = -1
	bindings := map[string]*Binding{}
	generated, err := Generate(0, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range append(mustRead(t, readFile(t, rule+"profile.json")).Groups, generated.Groups...) {
		for _, b := range g.Bindings {
			bindings[b.ID] = b
		}
	}
	for _, c := range []struct {
		binding string
		value   any
		unit    string
		want    float64
	}{
		{"score", true, "", 1}, {"score", 0.25, "", 0.25}, {"score", 1.01, "", refused}, {"score", "1", "", refused},
		{"label", false, "", 0}, {"label", 1.0, "", refused},
		{"tone", "fair", "", 0.3}, {"tone", "Fair", "", refused}, {"tone", true, "", refused},
		{"judge", 2.5, "", 0.75}, {"judge", 10.5, "", refused}, {"judge", 1.0, "ms", refused},
		{"speed", 49.0, "ms", 1}, {"speed", 50.0, "ms", 0.5}, {"speed", 1000.0, "ms", 0}, {"speed", 1.0, "", refused},
		{"harm", 0.0, "", 1}, {"harm", 10.0, "", 0.4}, {"harm", 15.0, "", 0.2}, {"harm", -1.0, "", refused},
	} {
		got, err := bindings[c.binding].Normalization.Score(c.value, c.unit)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestSelection(t *testing.T) {
	p := mustRead(t, readFile(t, rule+"profile.json"))
	for _, c := range []struct {
		traits Traits
		want   string
	}{
		{Traits{TaskType: "classification", Tags: []string{"smoke"}}, "label tone | correct"},
		{Traits{TaskType: "classification", Tags: []string{"hard", "unused"}}, "label speed tone | correct"},
		{Traits{TaskType: "generation", Tags: []string{"smoke"}}, "format judge note | judge.smoke quality"},
		{Traits{TaskType: "generation", Group: new("safety")}, "harm | Safety"},
		{Traits{TaskType: "generation", Group: new("other")}, `its case_group "other" is not the id of a group`},
		{Traits{TaskType: "Generation"}, `no group applies to task_type "Generation" with its tags`},
	} {
		a, err := p.Assign(c.traits)
		got := fmt.Sprint(err)
		if err == nil {
			got = ""
			for _, b := range a.Bindings {
				got += b.ID + " "
			}
			got += "|"
			for i := range a.Gates.All {
				got += " " + p.Scorecard.Gates[i].ID
			}
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c.traits, got)
		}
	}
}

func TestGroupsThatDisagreeCannotShareACase(t *testing.T) {
	p := mustRead(t, withBinding("")+"- {id: h, applies_to: {task_type: t, tags_any: [x]}, evaluators: [{id: b, ref: r, dimension: d, pass_threshold: 1}]}")
	if _, err := p.Assign(Traits{TaskType: "t"}); err != nil {
		t.Error(err)
	}
	if _, err := p.Assign(Traits{TaskType: "t", Tags: []string{"x"}}); err == nil || !strings.Contains(err.Error(), `binding "b" differently`) {
		t.Errorf("got %v", err)
	}
}

// judge reports on a run of planned cases, of which the first have these scores.
func judge(t *testing.T, p *Profile, planned int64, scores ...float64) Report {
	t.Helper()
	a, err := p.Assign(Traits{TaskType: "t"})
	if err != nil {
		t.Fatal(err)
	}
	tally := p.Scorecard.NewTally()
	for _, score := range scores {
		a.Count([]Mark{{Completed, score}}, tally)
	}
	return p.Scorecard.Report(tally, planned, []int64{planned})
}

func TestVerdicts(t *testing.T) {
	generated, err := Generate(0.7, 0)
	if err != nil {
		t.Fatal(err)
	}
	strict := mustRead(t, withGate("dimension: d, min_mean_score: 0.7"))
	for name, c := range map[string]struct {
		report Report
		want   GateStatus
	}{
		"a mean exactly at its limit":       {judge(t, generated, 3, 0.7, 0.7, 0.7), Pass},
		"a mean a billionth below":          {judge(t, generated, 3, 0.7, 0.7, 0.699999999), Fail},
		"a failed case, by gates alone":     {judge(t, generated, 4, 1, 1, 1, 0), Pass},
		"a failed case, by default":         {judge(t, strict, 4, 1, 1, 1, 0), Fail},
		"a missing case, whatever the gate": {judge(t, generated, 2, 1), Fail},
		"no score at all":                   {judge(t, generated, 1), Fail},
	} {
		if c.report.GateStatus != c.want {
			t.Errorf("%s: got %+v", name, c.report)
		}
	}
}

func TestWeightsOfZeroGiveNoScore(t *testing.T) {
	p := mustRead(t, withBinding("weight: 0"))
	if a, _ := p.Assign(Traits{TaskType: "t"}); a.Scorable {
		t.Error("a mean of no weight has a value")
	}
	if got := judge(t, p, 1, 1).Cases; got.Error != 1 {
		t.Errorf("got %+v", got)
	}
}
