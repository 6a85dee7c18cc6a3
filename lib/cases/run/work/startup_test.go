package work_test

import (
	"fmt"
	"strings"
	"testing"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
)

func (b *bench) wantStop(options work.Options, cause string) {
	b.Helper()
	outcome, err := b.work(b.Context(), b.env.Start(), options)
	b.check(err)
	if outcome.Status != catalog.RunRunning || outcome.GivenUp != 0 || !strings.HasSuffix(fmt.Sprint(outcome.Stopped), cause) {
		b.Fatalf("the run is %s with %d chunks given up, because of %v", outcome.Status, outcome.GivenUp, outcome.Stopped)
	}
	if left := b.number(`SELECT count(*) FROM run_chunks WHERE status = 'pending'`); left != b.run.ChunkCount {
		b.Fatalf("%d chunks are left to claim", left)
	}
}

func TestBrokenCommandLeavesTheRunWorkable(t *testing.T) {
	for cases, tried := range map[int]int{2: 1, 40: 3} {
		t.Run(fmt.Sprint(cases), func(t *testing.T) {
			each(t, cases, 2, func(b *bench) {
				b.wantStop(b.options(`exit 3`), "exit status 3")
				b.wantRecoveries(tried)
				b.finish(b.options(""))
				b.wantAnswered()
				b.wantCases(int64(cases), 0)
			})
		})
	}
}

func TestBrokenCommandStopsEveryJob(t *testing.T) {
	each(t, 60, 2, func(b *bench) {
		options := b.options(`exit 127`)
		options.Jobs = 4
		b.wantStop(options, "exit status 127")
		if tried := b.number(`SELECT sum(recovery_count) FROM run_chunks`); tried > 2*4+2 {
			b.Errorf("%d chunks were tried", tried)
		}
	})
}

func TestFirstChunksThatKillASoundCommandAreGivenUp(t *testing.T) {
	each(t, 8, 1, func(b *bench) {
		if outcome := b.finish(b.options(`case $n in 0 | 1 | 3 | 4 | 5 | 6) exit 1 ;; esac`)); outcome.GivenUp != 6 || outcome.Stopped != nil {
			b.Errorf("%d chunks were given up, %v", outcome.GivenUp, outcome.Stopped)
		}
		b.wantAnswered(0, 1, 3, 4, 5, 6)
		b.wantCases(2, 6)
	})
}

func TestWorkersThatKeepFailingEndTheRun(t *testing.T) {
	each(t, 6, 3, func(b *bench) {
		options := b.options(`exit 3`)
		for range options.Terms.MaxRecoveries {
			b.wantStop(options, "exit status 3")
		}
		b.finish(options)
		if failed := b.number(`SELECT count(*) FROM run_chunk_settlements WHERE disposition = 'failed'`); failed != 2 {
			b.Errorf("%d chunks have failed", failed)
		}
		b.wantCases(0, 6)
	})
}

func TestBrokenStreamStopsAfterOneChunksTries(t *testing.T) {
	for script, cause := range map[string]string{"exit 3": "exit status 3", "exit 127": "exit status 127", "continue": "printed nothing"} {
		t.Run(script, func(t *testing.T) {
			embedded(t, 40, 2, func(b *bench) {
				b.stream = true
				b.wantStop(b.options(script), cause)
				if charged := b.number(`SELECT sum(recovery_count) FROM run_chunks`); charged < 1 || charged > 4 {
					b.Errorf("the chunks have had %d recoveries", charged)
				}
				b.finish(b.options(""))
				b.wantCases(40, 0)
			})
		})
	}
}

func TestFirstResultsThatAreAllBadStopTheWorkerAndAreNotStored(t *testing.T) {
	for cause, members := range map[string]string{
		"value must be a boolean, a number or a string": `\"case_id\":\"$id\"`,
		"value must be from 0 to 1":                     `\"case_id\":\"$id\",\"value\":7`,
		"case_id must be the id of a case":              `\"id\":\"$id\",\"value\":1`,
		"the command reports: the model does not exist": `\"case_id\":\"$id\",\"outcome\":\"error\",\"message\":\"the model does not exist\"`,
	} {
		t.Run(cause, func(t *testing.T) {
			bothModes(t, embedded, 300, 4, func(b *bench) {
				// After the first results it would wait for ever.
				options := b.options(`if [ $n -ge 12 ]; then sleep 600; fi; echo "{` + members + `}"; continue`)
				options.Evaluator = ""
				b.wantStop(options, cause)
				b.wantCases(0, 300)
				if b.number(`SELECT count(*) FROM runs WHERE evaluator IS NULL`) != 1 {
					b.Error("the run is tied to the broken command")
				}
			})
		})
	}
}

func TestErrorsAreStoredIfTheyAreFewOrAskedForOrNotTheFirst(t *testing.T) {
	const fail = `echo "{\"case_id\":\"$id\",\"outcome\":\"error\"}"; continue`
	for name, c := range map[string]struct {
		cases     int
		script    string
		keepGoing bool
		errors    int64
	}{
		"few":           {9, fail, false, 9},
		"asked for":     {30, fail, true, 30},
		"not the first": {30, `if [ $n != 8 ]; then ` + fail + `; fi`, false, 29},
	} {
		t.Run(name, func(t *testing.T) {
			bothModes(t, embedded, c.cases, 4, func(b *bench) {
				options := b.options(c.script)
				options.KeepGoing = c.keepGoing
				figures, err := b.env.OpenCatalog().Report(b.Context(), b.finish(options).Run)
				if err != nil || figures.Cases.Error != c.errors || figures.Cases.Missing != 0 {
					b.Errorf("got %+v, %v", figures.Cases, err)
				}
			})
		})
	}
}

func TestARequestToStopKeepsWhatFollowsItAndStartsNothingAgain(t *testing.T) {
	bothModes(t, embedded, 20, 5, func(b *bench) {
		options := b.options(`case $n in
			2) echo '{"stop":{"program":"p","category":"unauthorized","message":"no credit","hint":"pay"}}' ;;
			3) exit 0 ;;
			esac`)
		outcome, err := b.work(b.Context(), b.env.Start(), options)
		b.check(err)
		if stop := outcome.Stopped; outcome.Status != catalog.RunRunning || fault.KindOf(stop) != fault.Unauthorized || fault.HintOf(stop) != "pay" {
			b.Errorf("the run is %s: %v", outcome.Status, stop)
		}
		b.wantCases(3, 17)
		b.finish(b.options(""))
		b.wantAnswered()
		b.wantRecoveries(0)
	})
}
