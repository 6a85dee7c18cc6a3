package work_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/report"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestResultsOfADeadCommandAreKept(t *testing.T) {
	bothModes(t, embedded, 40, 20, func(b *bench) {
		b.finish(b.options(`if [ $((n % 3)) = 2 ] && once died-$n; then printf '{"case_id":"%s","val' $id; kill -9 $$; fi`))
		b.wantAnswered()
		b.wantCases(40, 0)
		b.wantRecoveries(0)
	})
}

func TestCasesThatKillTheCommandHoldUpNoOthers(t *testing.T) {
	bothModes(t, embedded, 40, 20, func(b *bench) {
		if outcome := b.finish(b.options(`case $n in 0 | 7 | 8 | 19) exit 1 ;; esac`)); outcome.GivenUp != 1 {
			b.Errorf("%d chunks were given up", outcome.GivenUp)
		}
		b.wantAnswered(0, 7, 8, 19)
		b.wantCases(36, 4)
	})
}

func TestExit75CostsNothing(t *testing.T) {
	bothModes(t, embedded, 6, 3, func(b *bench) {
		b.finish(b.options(`if [ $n = 4 ]; then for i in 1 2 3 4 5 6 7; do if once busy-$i; then exit 75; fi; done; fi`))
		b.wantAnswered()
		b.wantCases(6, 0)
		b.wantRecoveries(0)
	})
}

// A case that times out is counted, and its command's children end with it.
func TestTimeoutStopsACommandThatHangs(t *testing.T) {
	each(t, 1, 1, func(b *bench) {
		options := b.options(`trap '' TERM; sleep 600 & wait`)
		options.Timeout, options.Terms.MaxRecoveries = 100*time.Millisecond, 0
		b.finish(options)
		b.wantWarning("no end after 100ms")
		b.wantCases(0, 1)
	})
}

func TestResultsThatPassThroughAChildAreKept(t *testing.T) {
	bothModes(t, embedded, 3, 3, func(b *bench) {
		options := b.options("")
		// The child starts to pass the results on only when its parent has gone.
		options.Argv[2] = `(` + options.Argv[2] + `) > "$0/held"
			(while kill -0 $$ 2>/dev/null; do :; done; cat "$0/held"; exec sleep 600) &`
		b.finish(options)
		b.wantCases(3, 0)
	})
}

func TestCommandThatNeverStopsPrintingIsStopped(t *testing.T) {
	each(t, 2, 2, func(b *bench) {
		options := b.options(`if [ $n = 1 ]; then exec yes ''; fi`)
		options.Terms.MaxRecoveries = 0
		b.finish(options)
		b.wantWarning("too much text without a result")
		b.wantCases(1, 1)
	})
}

func TestCommandThatSkipsCasesIsNamed(t *testing.T) {
	each(t, 3, 3, func(b *bench) {
		b.finish(b.options(`if [ $n = 1 ]; then exit 0; fi`))
		b.wantWarning("exited 0 and left 2 cases unanswered")
		b.wantCases(1, 2)
	})
}

func TestBadLinesAreRefusedByNameAndGoodOnesKept(t *testing.T) {
	each(t, 4, 2, func(b *bench) {
		b.finish(b.options(`case $n in
			0) echo 'Loading the model...' ;;
			3) echo "{\"case_id\":\"$id\",\"value\":NaN}" ;;
			esac`))
		b.wantWarning("line 1: not a JSON result")
		b.wantWarning("line 2: case 00000000-0000-4000-9000-000000000003: not a JSON result")
		b.wantAnswered()
		b.wantCases(4, 0)
	})
}

func TestAlteredBatchStopsItsChunksBeforeTheCommandSeesThem(t *testing.T) {
	bothModes(t, each, 250, 10, func(b *bench) {
		keys := b.env.Keys()
		b.env.Alter(keys[slices.IndexFunc(keys, func(key string) bool { return strings.Contains(key, "/batch/0/100-200/") })])
		options := b.options("")
		options.Jobs = 3
		b.finish(options)
		b.wantWarning("/batch/0/100-200/")
		b.wantAnswered(between(100, 200)...)
		b.wantCases(150, 100)
	})
}

// Whichever step an outage meets, no case is evaluated twice and no chunk pays for it.
func TestOutagesCostNothing(t *testing.T) {
	bothModes(t, each, 60, 4, func(b *bench) {
		p := b.env.Start()
		failures := newSchedule()
		p.Catalog.Intercept = func(op string, finish func() error) error {
			switch failures.next(op) {
			case 1:
				_ = finish()
			case 2:
			default:
				return finish()
			}
			return fault.Transient.Errorf("%s: injected outage", op)
		}
		p.Requests.Plan(func(r faulty.Request) faulty.Fault {
			if strings.Contains(r.Key, "/configuration/") {
				return []faulty.Fault{faulty.None, faulty.Reset, faulty.Reset, faulty.Reset, faulty.Reset}[failures.next(r.Key)]
			}
			if strings.Contains(r.Key, "/outputs/") || strings.Contains(r.Key, "/batch/") {
				return []faulty.Fault{faulty.None, faulty.LoseReply, faulty.Reset, faulty.Reset, faulty.Throttle}[failures.next(r.Key)]
			}
			return faulty.None
		})
		_, err := b.work(b.Context(), p, b.options(`extra=",\"output\":$n"`))
		b.check(err)
		b.wantWarning("trying again")
		b.wantAnswered()
		b.wantCases(60, 0)
		b.wantRecoveries(0)
	})
}

// stuck starts a worker whose command waits at case 2 until the note "go" exists.
func (b *bench) stuck(ctx context.Context, adjust func(*work.Options)) (wait func() (work.Outcome, error)) {
	options := b.options(`extra=",\"output\":$n"; if [ $n = 2 ] && once stuck; then until [ -e go ]; do sleep 0.05; done; fi`)
	adjust(&options)
	var outcome work.Outcome
	done, p := make(chan error), b.env.Start()
	go func() {
		var err error
		outcome, err = b.work(ctx, p, options)
		done <- err
	}()
	b.await("stuck")
	return func() (work.Outcome, error) {
		err := <-done
		return outcome, err
	}
}

// awaitCheckpoint returns once the catalog has that many results, settled or not.
func (b *bench) awaitCheckpoint(results int64) {
	c := b.env.OpenCatalog()
	b.until("a checkpoint", func() bool {
		figures, err := c.Report(b.Context(), b.run)
		b.check(err)
		return figures.Cases.Passed == results
	})
}

func asIs(*work.Options) {}

func (b *bench) unstick() { b.check(os.WriteFile(filepath.Join(b.dir, "go"), nil, 0o644)) }

func (b *bench) outputs() (all string) {
	p := b.env.Start()
	b.check(report.Results(b.Context(), p.Catalog, p.Storage, b.run, report.Query{Outputs: true}, func(line report.Line) error {
		all += string(line.Results[0].Output)
		return nil
	}))
	return all
}

func TestInterruptedWorkerLeavesItsResultsToTheNext(t *testing.T) {
	bothModes(t, each, 5, 5, func(b *bench) {
		ctx, interrupt := context.WithCancel(b.Context())
		wait := b.stuck(ctx, asIs)
		interrupt()
		if _, err := wait(); !errors.Is(err, context.Canceled) {
			b.Fatalf("the worker ended with %v", err)
		}
		b.finish(b.options(`extra=",\"output\":$n"`))
		b.wantAnswered()
		b.wantRecoveries(0)
		if got := b.outputs(); got != "01234" {
			b.Errorf("the outputs are %q", got)
		}
	})
}

func TestLapsedLeaseThatNobodyTookIsStillGood(t *testing.T) {
	bothModes(t, each, 5, 5, func(b *bench) {
		wait := b.stuck(b.Context(), asIs)
		b.env.Advance(time.Hour)
		b.unstick()
		_, err := wait()
		b.check(err)
		b.wantAnswered()
		b.wantRecoveries(0)
	})
}

// The late worker's outputs are then garbage, and cleanup removes just those.
func TestResultsAfterATakeOverAreRefused(t *testing.T) {
	each(t, 5, 5, func(b *bench) {
		wait := b.stuck(b.Context(), func(o *work.Options) { o.Terms.Lease = time.Hour })
		b.awaitCheckpoint(2)
		p := b.env.Start()
		var lease work.Lease
		b.until("the take-over", func() bool {
			b.env.Advance(2 * time.Hour)
			var err error
			lease, err = work.Claim(b.Context(), p.Catalog, b.run, catalog.Terms{Lease: time.Hour, MaxRecoveries: 3}, false)
			return err == nil
		})
		b.unstick()
		b.until("the refusal", func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			return strings.Contains(b.warnings, "too late")
		})
		held, err := work.Hold(b.Context(), p.Catalog, lease.Token)
		b.check(err)
		_, err = held.Settle(b.Context(), p.Storage, work.Results{
			Lines: strings.NewReader(`{"case_id":"00000000-0000-4000-9000-000000000002","value":1,"output":7}`), Evaluator: "test",
		})
		b.check(err)
		outcome, err := wait()
		b.check(err)
		b.wantCases(3, 2)

		before := b.env.Keys()
		b.env.Advance(time.Hour)
		stray := b.number(`SELECT count(*) FROM run_outputs WHERE kind = 'outputs' AND NOT cleaned`)
		due, err := p.Catalog.DueRuns(b.Context())
		b.check(err)
		cleaned, err := plan.Cleanup(b.Context(), p.Catalog, p.Storage, outcome.Run, 0)
		b.check(err)
		if stray == 0 || len(due) != 1 || cleaned.Removed != stray || len(b.env.Keys()) != len(before)-stray {
			b.Errorf("%d stray outputs, %d runs due, %+v", stray, len(due), cleaned)
		}
		b.check(report.Results(b.Context(), p.Catalog, p.Storage, b.run, report.Query{Outputs: true, Sources: true}, func(report.Line) error { return nil }))
	})
}

func TestCancellationStopsABusyWorker(t *testing.T) {
	bothModes(t, each, 10, 5, func(b *bench) {
		wait := b.stuck(b.Context(), func(o *work.Options) { o.Terms.Lease = time.Second })
		b.awaitCheckpoint(2)
		_, err := b.env.OpenCatalog().CancelRun(b.Context(), b.run.ID)
		b.check(err)
		if outcome, err := wait(); err != nil || outcome.Status != catalog.RunCancelled {
			b.Errorf("the worker ended with %s, %v", outcome.Status, err)
		}
		b.wantCases(2, 8)
	})
}

func TestChunksClaimedAheadOfASlowCommandAreGivenBack(t *testing.T) {
	each(t, 40, 1, func(b *bench) {
		wait := b.stuck(b.Context(), asIs)
		b.until("only the slow chunk to be leased", func() bool { return b.number(`SELECT count(*) FROM run_chunks WHERE status = 'leased'`) == 1 })
		b.unstick()
		_, err := wait()
		b.check(err)
		b.wantAnswered()
		b.wantRecoveries(0)
	})
}

func TestStorageThatRefusesStopsTheWorkerAndCostsNothing(t *testing.T) {
	bothModes(t, each, 10, 5, func(b *bench) {
		p := b.env.Start()
		p.Requests.Plan(func(r faulty.Request) faulty.Fault {
			if strings.Contains(r.Key, "/batch/") {
				return faulty.Status(403)
			}
			return faulty.None
		})
		if _, err := b.work(b.Context(), p, b.options("")); !errors.Is(err, fault.Unauthorized) {
			b.Errorf("the worker ended with %v", err)
		}
		b.wantRecoveries(0)
		if b.number(`SELECT count(*) FROM run_chunks WHERE status = 'pending'`) != 2 {
			b.Error("a chunk was not given back")
		}
	})
}
