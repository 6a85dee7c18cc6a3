package profile

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

const rule = "../../testdata/rule/"

func TestHashesMatchTheVectors(t *testing.T) {
	for file, expectations := range map[string]string{"profile.json": "expected-250.json", "profile-minimal.json": "expected-30000.json"} {
		var want struct {
			Plan struct {
				Hash       Hash       `json:"profile_hash"`
				PolicyHash PolicyHash `json:"aggregation_policy_hash"`
			}
		}
		if err := json.Unmarshal([]byte(readFile(t, rule+expectations)), &want); err != nil {
			t.Fatal(err)
		}
		p := mustRead(t, readFile(t, rule+file))
		if p.Hash != want.Plan.Hash || p.PolicyHash != want.Plan.PolicyHash {
			t.Errorf("%s: got %s and %s, want %+v", file, p.Hash, p.PolicyHash, want.Plan)
		}
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustRead(t testing.TB, text string) *Profile {
	t.Helper()
	p, err := Read(strings.NewReader(text), "profile")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const head = "profile_id: p\nprofile_version: '1'\ndefaults: {min_execution_score: 0.5, fail_on_any_blocking_failure: true}\n"

// withBinding is a profile of one group whose binding has these further fields.
func withBinding(fields string) string {
	return head + "case_groups:\n- {id: g, applies_to: {task_type: t}, evaluators: [{id: b, ref: r, dimension: d, pass_threshold: 0.5, " + fields + "}]}\n"
}

func withGate(fields string) string {
	return withBinding("") + "scorecard: {gates: [{id: x, " + fields + "}]}"
}

func withMapping(fields string) string {
	return withBinding("normalization: {method: numeric, mapping: {" + fields + "}}")
}

func TestSpellingAndDefaultsStayOutOfThePolicyHash(t *testing.T) {
	plain := mustRead(t, withBinding(""))
	spelt := mustRead(t, "\ufeff"+strings.ReplaceAll(withBinding("weight: 1.0, required: true, config: {}")+"description: more\n", "\n", "\r\n"))
	if plain.PolicyHash != spelt.PolicyHash || plain.Hash == spelt.Hash {
		t.Errorf("got %s, %s and %s, %s", plain.PolicyHash, plain.Hash, spelt.PolicyHash, spelt.Hash)
	}
	if mustRead(t, withBinding("config: 1")).PolicyHash == mustRead(t, withBinding("config: 1.0")).PolicyHash {
		t.Error("numbers inside config were respelt")
	}
}

func TestRefusals(t *testing.T) {
	const group = "- {id: %, applies_to: {task_type: t}, evaluators: [{id: b, ref: r, dimension: d, pass_threshold: 0}], aggregation: {dimensions: {d: {method: #, blocking: false, weight: 1}}}}\n"
	groups := func(id, method string) string { return strings.NewReplacer("%", id, "#", method).Replace(group) }
	for _, c := range [][2]string{
		{"[]", "not a profile"},
		{head + "case_groups: []", "at least one group"},
		{withBinding("") + "cases: []", "cases: belongs in a dataset"},
		{strings.Replace(withBinding(""), "'1'", "1.10", 1), "profile_version: expected a string, found a float; put the value in quotes"},
		{withBinding("requierd: false"), `evaluators[0]: unknown member "requierd"; the members are id, ref,`},
		{withBinding("required: false"), "an optional binding must have"},
		{withBinding("required: false, weight: 0"), "at least one binding must be required"},
		{withBinding("weight: -1"), "weight: must be a number that is not negative"},
		{withBinding("weight: null"), "weight: expected a number, found null"},
		{withBinding("normalization: {method: ordinal, values: {}}"), "1 to 256 labels"},
		{withBinding("normalization: {method: binary, false_score: 0, true_score: 2}"), "true_score: must be a number from 0 to 1"},
		{withBinding("config: " + strings.Repeat("[", 121) + strings.Repeat("]", 121)), "more than 125 levels"},
		{withBinding("config: " + strings.Repeat("x", MaxBytes)), "larger than"},
		{withMapping("type: linear, min: 1, max: 1, direction: lower_is_better"), "min must be less than max"},
		{withMapping("type: linear, min: -1e308, max: 1e308, direction: lower_is_better"), "finite"},
		{withMapping("type: piecewise_linear, points: [{value: 1, score: 0}, {value: 1, score: 1}]"), "strictly rise"},
		{withMapping("type: thresholds, min: 0, max: 9, cutpoints: [9], scores: [0, 1]"), "strictly between"},
		{withMapping("type: thresholds, min: 0, max: 9, cutpoints: [5], scores: [0]"), "one entry more"},
		{withGate("dimension: d"), "sets no limit"},
		{withGate("dimension: d, score_threshold: 1"), "set together"},
		{withGate("dimension: e, min_coverage: 1"), `no required binding of dimension "e"`},
		{withGate("dimension: d, min_coverage: 1, binding_id: c"), `no required binding "c"`},
		{withGate("dimension: d, min_coverage: 1, case_group: h"), `no group has the id "h"`},
		{withGate("dimension: d, min_coverage: 1, tags_all: [" + strings.Repeat("a,", 17) + "]"), "the limit is 16"},
		{withBinding("") + "scorecard: {gates: [" + strings.Repeat("{id: x, dimension: d, min_coverage: 1},", 65) + "]}", "the limit is 64"},
		{head + "case_groups:\n" + groups("g", "min_score") + groups("g", "min_score"), `"g" is already the id of case_groups[0]`},
		{head + "case_groups:\n" + groups("g", "min_score") + groups("h", "weighted_mean") + "scorecard: {gates: [{id: x, dimension: d, min_coverage: 1}]}", "disagree on the method"},
	} {
		_, err := Read(strings.NewReader(c[0]), "p.yaml")
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.300s\ngot %v, want %q", c[0], err, c[1])
		}
	}
}

func TestProblemsAreListedTogether(t *testing.T) {
	_, err := Read(strings.NewReader(withBinding("weight: x, blocking: 3")+"scorecard: {gates: [{id: x, dimension: e, min_coverage: 2}]}"), "p.yaml")
	if err == nil || !strings.HasPrefix(err.Error(), "p.yaml: 4 problems:") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownTopLevelFieldIsAWarning(t *testing.T) {
	p := mustRead(t, withBinding("")+"scorcard: {}\nagent: {anything: 1}")
	if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "scorcard") {
		t.Errorf("got %q", p.Warnings)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(readFile(f, rule+"profile.json"))
	f.Add(readFile(f, rule+"profile-minimal.json"))
	f.Fuzz(func(t *testing.T, text string) {
		source, err := canon.Parse([]byte(text))
		if err != nil {
			return
		}
		p, err := Parse(source)
		if err != nil {
			return
		}
		for _, g := range p.Groups {
			for _, b := range g.Bindings {
				for _, value := range []any{true, "good", 0.0, 0.3, 10.0} {
					if score, err := b.Normalization.Score(value, ""); err == nil && (ToNanos(score) < 0 || ToNanos(score) > one) {
						t.Errorf("%s scores %v as %v", b.JSON, value, score)
					}
				}
			}
			if a, err := p.Assign(Traits{Group: &g.ID}); err == nil {
				a.Count(make([]Mark, len(a.Bindings)), p.Scorecard.NewTally())
			}
		}
	})
}
