package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
)

// scorer gives each case a result that depends on nothing but its ordinal.
const scorer = `awk -F'"' '{ n = substr($11, 2) + 0
	if (n % 97 == 0) print "{\"case_id\":\"" $8 "\",\"outcome\":\"error\"}"
	else if (n % 5000 == 1) print "{\"case_id\":\"" $8 "\",\"value\":1,\"output\":" n "}"
	else print "{\"case_id\":\"" $8 "\",\"value\":0." n % 1000 "}" }'`

// Every case is covered exactly once, whoever dies and however many work.
func TestEightWorkersKilledAtRandomGiveOneWorkersReport(t *testing.T) {
	const cases, chunks, workers, kills = 100_000, 1000, 8, 24
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		entry := env.Upload(casetest.Rule(cases), ref.DefaultLimits(), uuid.Nil)
		shell := env.Shell(programs...)
		shell.Run(`bobr-runplan "$1" --name crowd; bobr-runplan "$1" --name alone | bobr-runplan work -- `+scorer, entry.ID.String())

		// Only the embedded catalog sees a death at once. A short lease, though, may also lapse on a busy machine.
		terms := ""
		if env.Bucket != nil {
			terms = "--lease 2s --max-recoveries 1000"
		}
		start := func() *exec.Cmd {
			worker := shell.Command(`exec bobr-runplan work crowd ` + terms + ` --field ended_at -- ` + scorer)
			worker.Stdout = new(strings.Builder)
			if err := worker.Start(); err != nil {
				t.Fatal(err)
			}
			return worker
		}
		var crowd [workers]*exec.Cmd
		for i := range crowd {
			crowd[i] = start()
		}
		count := func(query string) (n int) {
			if err := env.SQL().QueryRow(query + ` AND run_id = (SELECT id FROM runs WHERE name = 'crowd')`).Scan(&n); err != nil {
				t.Fatal(err)
			}
			return n
		}
		const receipts = `SELECT count(*) FROM run_chunk_settlements WHERE disposition = 'completed'`
		random, deadline := rand.New(rand.NewPCG(1, 2)), time.Now().Add(20*time.Minute)
		for kill := range kills {
			for count(receipts) < kill*chunks/kills && time.Now().Before(deadline) {
				time.Sleep(10 * time.Millisecond)
			}
			i := random.IntN(workers)
			_ = errors.Join(crowd[i].Process.Kill(), crowd[i].Wait())
			crowd[i] = start()
		}
		endings := map[string]bool{}
		for _, worker := range crowd {
			if err := worker.Wait(); err != nil {
				t.Errorf("a worker ended with %v", err)
			}
			endings[worker.Stdout.(*strings.Builder).String()] = true
		}
		recoveries := count(`SELECT sum(recovery_count + crash_count) FROM run_chunks WHERE TRUE`)
		if got := count(receipts); got != chunks || len(endings) != 1 || recoveries == 0 {
			t.Errorf("%d receipts, %d recoveries, and the run ended at %v", got, recoveries, endings)
		}
		const figures = `bobr-runplan report "$1" | sed 's/.*"status"//'; bobr-runplan results "$1" | bobr-hash bytes - --field digest`
		if got, want := shell.Run(figures, "crowd"), shell.Run(figures, "alone"); got != want || !strings.Contains(got, `"error":1031,"missing":0`) {
			t.Errorf("the crowd reports\n%s\nand one worker\n%s", got, want)
		}
	})
}

func writeRule(t *testing.T, shell *testkit.Shell, cases int) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(shell.Dir, "rule.jsonl"), casetest.Rule(cases), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestSixteenProcessesIngestAndPlanAtOnce(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		shell := env.Shell(programs...)
		writeRule(t, shell, 350)
		shell.Run(`for i in 1 2 3 4 5 6 7 8; do
				{ bobr-ingest rule.jsonl --wait | bobr-runplan > own-$i; } &
				{ bobr-ingest rule.jsonl --wait --upload-id "$1" | bobr-runplan --wait --name shared --run-id "$1" > shared-$i; } &
			done 2> errors; wait; ! grep error errors >&2`, uuid.NewString())
		wantOutput(t, shell, `cat own-* | bobr-runplan status --field run_id | sort -u | wc -l; cat shared-* | bobr-runplan status --field manifest | uniq | wc -l`, "8 1")
		wantOutput(t, shell, `cat own-* shared-* | bobr-runplan status --field chunks.pending | uniq -c; bobr-runplan list | wc -l`, "16 4 9")
	})
}

func TestChunkThatKillsEveryWorkerIsGivenUp(t *testing.T) {
	shell := casetest.Embedded(t).Shell(programs...)
	writeRule(t, shell, 1)
	wantOutput(t, shell, `bobr-ingest rule.jsonl | bobr-runplan --name deadly > /dev/null
		for try in $(seq 30); do bobr-runplan work deadly -- sh -c 'kill -9 $PPID' > /dev/null && break; done
		echo "$try"; bobr-runplan chunks deadly --field status`, "13 failed")
}
