package main

import (
	"strings"
	"testing"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

const passAll = `sed 's/.*\("case_id":"[^"]*"\).*/{\1,"value":true}/'`

func TestManyJobsWorkUnderALowLimitOnOpenFiles(t *testing.T) {
	shell := casetest.Embedded(t).Shell(programs...)
	writeRule(t, shell, 400)
	r := shell.Try(`bobr-ingest rule.jsonl 2> warnings | bobr-runplan --chunk-size 2 > run; ulimit -n 256
		bobr-runplan work --jobs 200 -- sh -c "sleep 0.2; $1" < run | bobr-runplan report --field cases.passed`, passAll)
	if r.Stdout != "400\n" || !strings.Contains(r.Stderr, "commands at once, not 200") || strings.Count(r.Stderr, "\n") != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestOutputsPastOneObjectAreEvaluatedOnceAndAllKept(t *testing.T) {
	shell := casetest.Embedded(t).Shell(programs...)
	writeRule(t, shell, 75) // 135 MiB in one chunk
	shell.Run(`printf %s "$1" > two.yaml; printf %s "$2" > score.awk`, `{profile_id: p, profile_version: "1",
		defaults: {min_execution_score: 1, fail_on_any_blocking_failure: true}, case_groups: [{id: "*",
		evaluators: [{id: a, ref: r, dimension: d, pass_threshold: 1}, {id: b, ref: r, dimension: d, pass_threshold: 1}]}]}`,
		`BEGIN { for (text = "xxxxxxxxxxxxxxx"; length(text) < 900000;) text = text text }
		{ print $8 >> "sent"; for (b = 97; b < 99; b++) printf "{\"case_id\":\"%s\",\"binding_id\":\"%c\",\"value\":1,\"output\":\"%s\"}\n", $8, b, text }`)
	wantOutput(t, shell, `bobr-ingest rule.jsonl | bobr-runplan --profile two.yaml | bobr-runplan work -- awk -F'"' -f score.awk > run
		bobr-runplan report --field cases.passed < run; wc -l < sent; bobr-runplan results < run | tr -cd x | wc -c`, "75 75 147456000")
}

// Wherever a worker fails or dies, the next one finishes the run with the same results.
func TestAFaultAtAnyStepOfAWorkerLosesNothing(t *testing.T) {
	const work = `bobr-runplan work swept --stream -- sed 's/.*\("case_id":"[^"]*"\),"case_ordinal":\([0-9]*\).*/{\1,"value":true,"output":\2}/'`
	sweep.Run(t, func(t *testing.T) *testkit.Shell {
		shell := testkit.NewShell(t, programs...)
		writeRule(t, shell, 6)
		shell.Run(`bobr-ingest rule.jsonl | bobr-runplan --name swept --chunk-size 2`)
		return shell
	}, work, func(t *testing.T, shell *testkit.Shell, _ testkit.Result) {
		wantOutput(t, shell, work+` | bobr-runplan results | sed 's/.*"output":\([0-9]*\).*"passed".*/\1/'`, "0 1 2 3 4 5")
	})
}
