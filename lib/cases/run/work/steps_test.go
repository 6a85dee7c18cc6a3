package work_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
)

func firstPasses() work.Results {
	return work.Results{Lines: strings.NewReader(`{"case_id":"00000000-0000-4000-9000-000000000000","value":1}`)}
}

func (b *bench) claim(p *casetest.Process) (work.Lease, *work.Held) {
	b.Helper()
	lease, err := work.Claim(b.Context(), p.Catalog, b.run, catalog.DefaultTerms(), false)
	b.check(err)
	held, err := work.Hold(b.Context(), p.Catalog, lease.Token)
	b.check(err)
	return lease, held
}

// The report does not depend on how the cases are cut into chunks, even with fewer chunks than shards or more.
func TestResultsGiveTheVectorsReport(t *testing.T) {
	var want struct {
		Report struct {
			profile.Report
			Statuses string `json:"case_statuses"`
		}
	}
	if err := json.Unmarshal(casetest.Vector(t, "expected-250.json"), &want); err != nil {
		t.Fatal(err)
	}
	want.Report.Cases.Planned = 250
	results := map[string][]byte{}
	for line := range bytes.Lines(casetest.Vector(t, "results-250.jsonl")) {
		id := strings.Split(string(line), `"`)[3]
		results[id] = append(results[id], line...)
	}
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		request := casetest.Request(t, env.Upload(casetest.Rule(250), ref.DefaultLimits(), uuid.Nil), "profile.json")
		p := env.Start()
		for _, request.ChunkSize = range []int{100, 7, 1} {
			b := &bench{T: t, env: env, run: env.Create(request)}
			for range b.run.ChunkCount {
				_, held := b.claim(p)
				var answers bytes.Buffer
				b.check(held.Cases(t.Context(), p.Storage, func(line []byte) error {
					parsed, err := canon.Parse(line)
					answers.Write(results[parsed.Get("case_id").Text()])
					return err
				}))
				_, err := held.Settle(t.Context(), p.Storage, work.Results{Lines: &answers, AllowEmpty: true})
				b.check(err)
			}
			got, err := report.Of(t.Context(), p.Catalog, b.run.ID)
			b.check(err)
			if diff := cmp.Diff(want.Report.Report, got.Report); diff != "" || got.Status != catalog.RunCompleted {
				t.Errorf("chunks of %d: %s: %s", request.ChunkSize, got.Status, diff)
			}
			statuses := ""
			b.check(report.Results(t.Context(), p.Catalog, p.Storage, b.run, report.Query{}, func(line report.Line) error {
				statuses += string(line.Status[0])
				return nil
			}))
			if statuses != want.Report.Statuses {
				t.Errorf("chunks of %d: the cases are\n%s\nwant\n%s", request.ChunkSize, statuses, want.Report.Statuses)
			}
		}
	})
}

// A result after its lease has lapsed is refused, and the fourth lapse fails the chunk.
func TestLapsedLeases(t *testing.T) {
	each(t, 1, 1, func(b *bench) {
		p := b.env.Start()
		for recoveries := range 4 {
			lease, held := b.claim(p)
			if lease.Recoveries != recoveries {
				b.Errorf("claim %d has %d recoveries", recoveries, lease.Recoveries)
			}
			for range 2 {
				b.env.Advance(70 * time.Second)
				_, err := held.Heartbeat(b.Context())
				b.check(err)
			}
			b.env.Advance(121 * time.Second)
			_, late := held.Settle(b.Context(), p.Storage, firstPasses())
			_, dead := held.Heartbeat(b.Context())
			if !errors.Is(late, catalog.ErrNotLeased) || !errors.Is(dead, catalog.ErrNotLeased) || !strings.Contains(late.Error(), "lapsed") {
				b.Fatalf("got %v and %v", late, dead)
			}
		}
		if _, err := work.Claim(b.Context(), p.Catalog, b.run, catalog.DefaultTerms(), false); !errors.Is(err, fault.Failed) {
			b.Errorf("a fifth claim gave %v", err)
		}
		b.wantCases(0, 1)
	})
}

func TestSettleKeepsTheLeaseWhileItWaitsForResults(t *testing.T) {
	each(t, 1, 1, func(b *bench) {
		p := b.env.Start()
		lease, _ := b.claim(p)
		// A short term makes heartbeats frequent, while the lease as claimed cannot lapse during the test.
		_, err := b.env.SQL().Exec(`UPDATE run_chunks SET lease_term = 1000`)
		b.check(err)
		held, err := work.Hold(b.Context(), p.Catalog, lease.Token)
		b.check(err)
		_, err = b.env.SQL().Exec(`UPDATE run_chunks SET lease_term = 3600000`)
		b.check(err)
		results, evaluator := io.Pipe()
		settled := make(chan error, 1)
		go func() {
			_, err := held.Settle(b.Context(), p.Storage, work.Results{Lines: results})
			settled <- err
		}()
		b.until("a heartbeat", func() bool { return b.number(`SELECT leased_until FROM run_chunks`) > int(lease.LeasedUntil) })
		b.env.Advance(10 * time.Minute)
		_, err = io.WriteString(evaluator, `{"case_id":"00000000-0000-4000-9000-000000000000","value":1}`)
		b.check(errors.Join(err, evaluator.Close(), <-settled))
		b.wantCases(1, 0)
	})
}

func TestLastSettlementsAtOnceCompleteTheRun(t *testing.T) {
	each(t, 8, 1, func(b *bench) {
		var settlers sync.WaitGroup
		start := make(chan struct{})
		for range 8 {
			_, held := b.claim(b.env.Start())
			settlers.Go(func() {
				<-start
				if _, err := held.Fail(b.Context()); err != nil {
					b.Error(err)
				}
			})
		}
		close(start)
		settlers.Wait()
		if b.number(`SELECT count(*) FROM runs WHERE status = 'completed'`) != 1 {
			b.Error("nobody completed the run")
		}
	})
}

func TestReceiptsThatContradictThePlanNeverComplete(t *testing.T) {
	each(t, 2, 1, func(b *bench) {
		p := b.env.Start()
		_, first := b.claim(p)
		_, err := first.Settle(b.Context(), p.Storage, firstPasses())
		b.check(err)
		_, err = b.env.SQL().Exec(`UPDATE run_chunk_settlements SET summary = replace(summary, '"scored":1', '"scored":2')`)
		b.check(err)
		_, second := b.claim(p)
		if _, err := second.Fail(b.Context()); !errors.Is(err, fault.Corrupt) {
			b.Errorf("got %v", err)
		}
	})
}
