package main

import (
	"os"
	"testing"
	"time"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
)

// quarantine is enough time for every lease to lapse, and every quarantine to pass.
const quarantine = 10 * time.Minute

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestRunGoesFromALaptopToTheTeamAndBack(t *testing.T) {
	for name, open := range map[string]func(testing.TB) *casetest.Env{"servers": casetest.Servers, "pooled": casetest.Pooled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			team, laptop, back := open(t).Shell(programs...), testkit.NewShell(t, programs...), testkit.NewShell(t, programs...)
			team.Dir, back.Dir = laptop.Dir, laptop.Dir
			laptop.Run(`export BOBR_USER=traveller; printf %s "$1" > score.sh
				seq -f '{"q": "%g é"}' 230 | bobr-ingest --input q --name qa --label v1 --batch-cases 64
				bobr-runplan qa --name done --meta model=a --min-score 1 | bobr-runplan work -- sh score.sh
				bobr-runplan qa --name reused --meta model=a --min-score 1 --reuse done
				bobr-runplan qa --name given --outputs-from done
				for run in cancelled open; do
					bobr-runplan qa --name $run --chunk-size 50
					token=$(bobr-runplan claim $run --evaluator scorer --field lease_token)
					bobr-runplan cases "$token" | sh score.sh | bobr-runplan settle "$token" --evaluator scorer
					bobr-runplan claim $run --evaluator scorer
				done
				bobr-runplan cancel cancelled`, casetest.Scorer)

			const runs = "done reused given cancelled open"
			const describe = `for run in ` + runs + `; do
				bobr-runplan report $run || true; bobr-runplan results $run
				for field in run_id dataset created_at created_by ended_at meta evaluator reuse outputs_from; do bobr-runplan status $run --field $field; done
			done; bobr-ingest name qa --history; bobr-ingest status qa@v1 --field created_at; bobr-ingest cat qa`
			const move = `for run in ` + runs + `; do `
			want := laptop.Run(describe)
			laptop.Run(move + `bobr-runplan export $run --output $run.1; done`)
			team.Run(move + `bobr-runplan import $run.1; bobr-runplan import < $run.1 | bobr-runplan export > $run.2; cmp $run.1 $run.2; done`)
			back.Run(move + `bobr-runplan import $run.2; done`)
			for where, shell := range map[string]*testkit.Shell{"the team's": team, "the new": back} {
				if got := shell.Run(describe); got != want {
					t.Errorf("%s catalog has\n%.3000s\nwant\n%.3000s", where, got, want)
				}
			}

			// What was not finished goes on, from where it was.
			wantOutput(t, team, `bobr-runplan work open --evaluator scorer -- sh -c 'tee -a sent | sh score.sh' | bobr-runplan report --field cases.passed; wc -l < sent`, "230 180")
			wantOutput(t, team, `bobr-runplan work given -- sh -c 'grep "\"output\":\"output \"" | sh score.sh' | bobr-runplan report --field cases.passed`, "230")
			if r := team.Try(`bobr-runplan import open.1`); r.Code != 1 {
				t.Errorf("an export that is out of date gave %+v", r)
			}
		})
	}
}
