package journal

import (
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/canon"
)

func openJournal(t *testing.T, home string) *Journal {
	t.Helper()
	j, err := Open(home, uuid.Max, uuid.New(), "evaluator")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.Close)
	return j
}

func startOf(t *testing.T, j *Journal) *Start {
	t.Helper()
	name, value, _ := strings.Cut(j.NewStart(10), "=")
	t.Setenv(name, value)
	return CurrentStart()
}

func TestAReplyServesEachLaterStartOnceUntilItsChunkIsSettled(t *testing.T) {
	j := openJournal(t, t.TempDir())
	first := startOf(t, j)
	for _, call := range []string{"whole", "torn"} {
		if err := first.Replies().Keep(12, []byte(call), canon.Value(`{"output":"a b"}`)); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(repliesPath(j.dir, 1))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(repliesPath(j.dir, 1), text[:len(text)-1], 0o666); err != nil {
		t.Fatal(err)
	}
	want := func(s *Start, call, reply string) {
		t.Helper()
		if got := s.Replies().Take(12, []byte(call)); string(got) != reply {
			t.Errorf("the call %q got %q, want %q", call, got, reply)
		}
	}
	second := startOf(t, j)
	want(first, "whole", "")
	want(second, "torn", "")
	want(second, "other", "")
	want(second, "whole", `{"output":"a b"}`)
	want(second, "whole", "")
	want(startOf(t, j), "whole", `{"output":"a b"}`)
	j.Drop(1)
	want(startOf(t, j), "whole", "")
}

func TestALedgerAddsUpTheStartsOfOneWorker(t *testing.T) {
	home := t.TempDir()
	worker, other := openJournal(t, home), openJournal(t, home)
	for i, c := range []struct {
		journal *Journal
		name    string
		total   float64
	}{{worker, "model", 2}, {worker, "model", 4}, {worker, "judge", 2}, {other, "model", 2}} {
		ledger, err := startOf(t, c.journal).OpenLedger(c.name)
		if err != nil {
			t.Fatal(err)
		}
		if err := ledger.Add(2); err != nil || ledger.Total() != c.total {
			t.Errorf("start %d: the total is %v, want %v: %v", i, ledger.Total(), c.total, err)
		}
	}
}
