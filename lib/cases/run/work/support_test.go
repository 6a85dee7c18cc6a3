package work_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report"
	"bobr/lib/cases/run/work"
	"bobr/lib/observe"
	"bobr/lib/testkit"
)

// bench is a run of the generated profile, and a directory in which commands keep notes.
type bench struct {
	*testing.T
	env    *casetest.Env
	run    catalog.Run
	dir    string
	stream bool

	mu       sync.Mutex
	warnings string
}

func newBench(t *testing.T, env *casetest.Env, cases, chunkSize int) *bench {
	request := casetest.Request(t, env.Upload(casetest.Rule(cases), ref.DefaultLimits(), uuid.Nil), "")
	request.ChunkSize = chunkSize
	return &bench{T: t, env: env, run: env.Create(request), dir: t.TempDir()}
}

// each runs a test on both backends.
func each(t *testing.T, cases, chunkSize int, test func(*bench)) {
	t.Parallel()
	casetest.Each(t, func(t *testing.T, env *casetest.Env) { test(newBench(t, env, cases, chunkSize)) })
}

// embedded runs a test of what happens between the worker and its command, where the backend has no part.
func embedded(t *testing.T, cases, chunkSize int, test func(*bench)) {
	t.Parallel()
	test(newBench(t, casetest.Embedded(t), cases, chunkSize))
}

// bothModes runs a test on some backends with a command for each chunk, and with a stream.
func bothModes(t *testing.T, backends func(*testing.T, int, int, func(*bench)), cases, chunkSize int, test func(*bench)) {
	t.Parallel()
	for mode, stream := range map[string]bool{"chunks": false, "stream": true} {
		t.Run(mode, func(t *testing.T) {
			backends(t, cases, chunkSize, func(b *bench) {
				b.stream = stream
				test(b)
			})
		})
	}
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) Enabled(level observe.Level) bool { return level == observe.Warn }
func (b *bench) Count(string, int64)              {}
func (b *bench) Watch(*observe.Task)              {}

func (b *bench) Message(_ observe.Level, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.warnings += text + "\n"
}

func (b *bench) wantWarning(text string) {
	b.Helper()
	if !strings.Contains(b.warnings, text) {
		b.Errorf("no warning has %q in:\n%s", text, b.warnings)
	}
}

// options make a command that runs before for each case, with its ordinal in $n,
// and then notes and passes the case. "once NAME" is true the first time.
func (b *bench) options(before string) work.Options {
	script := `cd "$0"; once() { mkdir "$1" 2>/dev/null; }; extra=
		while IFS='"' read -r _ _ _ _ _ _ _ id _ _ n _; do
			n=${n#:}; n=${n%,}
			` + before + `
			echo $n >> answered
			echo "{\"case_id\":\"$id\",\"value\":true$extra}"
		done`
	return work.Options{
		Argv: []string{"sh", "-c", script, b.dir}, Evaluator: "test", Home: filepath.Join(b.dir, "home"),
		Stream: b.stream, Jobs: 1, Terms: catalog.DefaultTerms(), Backoff: time.Millisecond,
	}
}

func (b *bench) work(ctx context.Context, p *casetest.Process, options work.Options) (work.Outcome, error) {
	defer p.End()
	return work.Work(observe.With(ctx, b), p.Catalog, p.Storage, b.run, options)
}

func (b *bench) finish(options work.Options) work.Outcome {
	b.Helper()
	outcome, err := b.work(b.Context(), b.env.Start(), options)
	b.check(err)
	if outcome.Status != catalog.RunCompleted {
		b.Fatalf("the run is %s", outcome.Status)
	}
	return outcome
}

// await returns once a command has made that note.
func (b *bench) await(name string) {
	b.until(name, func() bool {
		_, err := os.Stat(filepath.Join(b.dir, name))
		return err == nil
	})
}

func (b *bench) until(what string, holds func() bool) {
	b.Helper()
	testkit.Await(b, what, holds)
}

// wantAnswered requires that commands answered each case once, but for some never.
func (b *bench) wantAnswered(never ...int) {
	b.Helper()
	text, _ := os.ReadFile(filepath.Join(b.dir, "answered"))
	times := make([]int, b.run.CaseCount)
	for word := range strings.FieldsSeq(string(text)) {
		n, err := strconv.Atoi(word)
		b.check(err)
		times[n]++
	}
	for n, got := range times {
		if skipped := slices.Contains(never, n); skipped && got != 0 || !skipped && got != 1 {
			b.Fatalf("case %d was answered %d times", n, got)
		}
	}
}

func (b *bench) wantCases(passed, missing int64) {
	b.Helper()
	r, err := report.Of(b.Context(), b.env.OpenCatalog(), b.run.ID)
	b.check(err)
	if want := (profile.Cases{Planned: passed + missing, Passed: passed, Missing: missing}); r.Cases != want || r.Passed() != (missing == 0) {
		b.Errorf("got %+v, %s; want %+v", r.Cases, r.GateStatus, want)
	}
}

func (b *bench) number(query string) (n int) {
	b.Helper()
	b.check(b.env.SQL().QueryRow(query).Scan(&n))
	return n
}

func (b *bench) wantRecoveries(want int) {
	b.Helper()
	if got := b.number(`SELECT sum(recovery_count) FROM run_chunks`); got != want {
		b.Errorf("the chunks have had %d recoveries, want %d", got, want)
	}
}

func between(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// schedule numbers the first four meetings with each name, and gives 0 after that.
type schedule struct {
	mu   sync.Mutex
	seen map[string]int
}

func newSchedule() *schedule { return &schedule{seen: map[string]int{}} }

func (s *schedule) next(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[name]++
	if s.seen[name] > 4 {
		return 0
	}
	return s.seen[name]
}
