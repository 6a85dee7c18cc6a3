package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
)

var programs = []string{"bobr-runplan", "bobr-ingest", "bobr-hash", "bobr-ask", "bobr-score"}

// Every script runs on the embedded defaults, and on PostgreSQL with S3.
func TestScripts(t *testing.T) {
	t.Run("defaults", func(t *testing.T) { testkit.Scripts(t, testscript.Params{}, programs...) })
	t.Run("servers", func(t *testing.T) {
		casetest.Servers(t)
		testkit.Scripts(t, testscript.Params{Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, casetest.Servers(t).Vars()...)
			return nil
		}}, programs...)
	})
}

func wantOutput(t *testing.T, shell *testkit.Shell, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(shell.Run(script)), " "); got != want {
		t.Errorf("%s\nprinted %s\nwant    %s", script, got, want)
	}
}

// Errors are retried without redoing wrong answers.
func TestReuseSendsOnlyEditedCasesAndErrors(t *testing.T) {
	source := testkit.Shared(t, "datasets", "gsm8k-test.jsonl")
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		shell := env.Shell(programs...)
		shell.Run(`cp "$1" gsm8k.jsonl; printf %s "$2" > score.awk`, source, `{
			ordinal = substr($11, 2) + 0
			print ordinal >> "sent"
			if (broken && ordinal % 500 == 7) print "{\"case_id\":\"" $8 "\",\"outcome\":\"error\"}"
			else print "{\"case_id\":\"" $8 "\",\"value\":" ordinal % 2 ",\"output\":" ordinal "}"
		}`)
		const ingest = `bobr-ingest gsm8k.jsonl --input question --expected answer | `
		wantOutput(t, shell, ingest+`bobr-runplan --name first --field chunk_count`, "14")
		wantOutput(t, shell, `bobr-runplan work first --evaluator v1 -- awk -F'"' -v broken=1 -f score.awk | bobr-runplan report --field cases || true`,
			`{"planned":1319,"passed":656,"failed":660,"error":3,"missing":0}`)

		shell.Run(`sed -e '3s/"question": "/&So. /' -e '700s/"question": "/&So. /' -e '1319s/"answer": "/&So. /' gsm8k.jsonl > edited; mv edited gsm8k.jsonl; rm sent`)
		wantOutput(t, shell, ingest+`bobr-runplan --name second --reuse first --chunk-size 64 |
			bobr-runplan work --evaluator v1 -- awk -F'"' -f score.awk | bobr-runplan report --field reused.cases; sort -n sent`, "1313 2 7 507 699 1007 1318")
		wantOutput(t, shell, `bobr-runplan results second | grep -c '"case_ordinal":\([0-9]*\),.*"output":\1,'`, "1319")
	})
}
