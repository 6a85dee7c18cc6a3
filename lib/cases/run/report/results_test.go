package report_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"bobr/lib/cases/casetest"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report"
)

const caseCount = 450

// scorer gives case i the status statusOf(i), with the output i. Whole chunks pass, and whole batches have no result.
const scorer = `{
	i = substr($11, 2) + 0
	if (i % 11 == 3 || i >= 190 && i < 310 || i >= 440) next
	print "{\"case_id\":\"" $8 "\",\"output\":" i "," (i == 77 ? "\"outcome\":\"error\"" : "\"value\":" (i % 83 != 0)) "}"
}`

func statusOf(i int) profile.Status {
	switch {
	case i%11 == 3 || i >= 190 && i < 310 || i >= 440:
		return profile.Missing
	case i == 77:
		return profile.Errored
	case i%83 == 0:
		return profile.Failed
	}
	return profile.Passed
}

func randomQuery(random *rand.Rand) report.Query {
	coin := func() bool { return random.IntN(2) == 0 }
	q := report.Query{Answered: coin(), Outputs: coin(), Sources: coin()}
	if coin() {
		q.Statuses = slices.DeleteFunc(profile.Statuses(), func(profile.Status) bool { return coin() })
	}
	if coin() {
		q.Ordinals = random.Perm(caseCount)[:random.IntN(1+random.IntN(20))]
		slices.Sort(q.Ordinals)
	}
	return q
}

func TestEveryQuerySelectsWhatItSays(t *testing.T) {
	env := casetest.Embedded(t)
	env.Shell("bobr-ingest", "bobr-runplan").Run(`awk -v n="$1" 'BEGIN { for (i = 0; i < n; i++) print "{\"q\":" i "}" }' > t.jsonl
		bobr-ingest t.jsonl --input q | bobr-runplan --name r --chunk-size 30 | bobr-runplan work -- awk -F'"' "$2"`, fmt.Sprint(caseCount), scorer)
	p := env.Start()
	run, err := p.Catalog.FindRun(t.Context(), "r")
	if err != nil {
		t.Fatal(err)
	}
	cases, random := report.CasesOf(t.Context(), p.Catalog, p.Storage, run), rand.New(rand.NewPCG(1, 2))
	for range 150 {
		q := randomQuery(random)
		var got, want []string
		for i := range caseCount {
			status := statusOf(i)
			answered := status != profile.Missing
			if len(q.Statuses) > 0 && !slices.Contains(q.Statuses, status) || q.Ordinals != nil && !slices.Contains(q.Ordinals, i) || q.Answered && !answered {
				continue
			}
			line := fmt.Sprint(i, " ", status)
			if q.Sources {
				line += fmt.Sprint(" input ", i)
			}
			if q.Outputs && answered {
				line += fmt.Sprint(" output ", i)
			}
			want = append(want, line)
		}
		err := cases(q, func(l report.Line) error {
			line := fmt.Sprint(l.Ordinal, " ", l.Status)
			if l.Source != nil {
				line += " input " + string(l.Source.Input)
			}
			if len(l.Results) > 0 && l.Results[0].Output != nil {
				line += " output " + string(l.Results[0].Output)
			}
			got = append(got, line)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%+v: %v\ngot  %q\nwant %q", q, err, got, want)
		}

		enough := errors.New("enough")
		if err := cases(q, func(report.Line) error { return enough }); errors.Is(err, enough) != (len(want) > 0) {
			t.Fatalf("%+v: stopping gave %v", q, err)
		}
	}
}
