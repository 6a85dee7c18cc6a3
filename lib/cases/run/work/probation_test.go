package work_test

import (
	"fmt"
	"testing"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
)

func (b *bench) wantStop(options work.Options, cause string) {
	b.Helper()
	outcome, err := b.work(b.Context(), b.env.Start(), options)
	b.check(err)
	if outcome.Status != catalog.RunRunning || outcome.GivenUp != 0 || fmt.Sprint(outcome.Broken) != cause {
		b.Fatalf("the run is %s with %d chunks given up, because of %v", outcome.Status, outcome.GivenUp, outcome.Broken)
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
		if outcome := b.finish(b.options(`case $n in 0 | 1 | 3 | 4 | 5 | 6) exit 1 ;; esac`)); outcome.GivenUp != 6 || outcome.Broken != nil {
			b.Errorf("%d chunks were given up, %v", outcome.GivenUp, outcome.Broken)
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
