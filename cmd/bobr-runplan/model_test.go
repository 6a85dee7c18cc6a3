package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

// These tests count calls where they are paid for: at the server.

const (
	apiKey   = "sk-canary-4f1c9e77"
	inFlight = 8
	evaluate = `bobr-eval.sh sums.jsonl --input q --expected a --model m --score number -j8 --chunk-size 20 `
)

// model is a chat server that repeats each question, whose last number is right in every other case.
type model struct {
	*chat.Server
	*testkit.Shell
	cases int

	mu    sync.Mutex
	limit int // later calls wait until it is raised
	moved *sync.Cond
}

func newModel(t *testing.T, env *casetest.Env, cases int) *model {
	m := &model{Shell: env.Shell(programs...), cases: cases, limit: 1 << 30}
	m.moved = sync.NewCond(&m.mu)
	m.Server = chat.New(t, chat.Config{Key: apiKey, Script: func(call chat.Call, _ *chat.Response) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for call.Number > m.limit {
			m.moved.Wait()
		}
	}})
	t.Cleanup(m.answerAll)
	m.Shell.Env = append(m.Shell.Env, m.Server.Env()...)
	var text strings.Builder
	for n := range cases {
		fmt.Fprintf(&text, `{"q":"Say %d","a":"%d"}`+"\n", n, n+n%2)
	}
	if err := os.WriteFile(filepath.Join(m.Dir, "sums.jsonl"), []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *model) answerUpTo(call int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = call
	m.moved.Broadcast()
}

func (m *model) answerAll() { m.answerUpTo(1 << 30) }

// start runs a line as a shell's foreground job, and returns once it waits for the calls after that many.
func (m *model) start(line string, answered int) *exec.Cmd {
	m.answerUpTo(answered)
	job := m.Command("exec " + line)
	job.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	job.Stdout, job.Stderr = new(strings.Builder), new(strings.Builder)
	if err := job.Start(); err != nil {
		m.T.Fatal(err)
	}
	m.Await(func(s chat.Stats) bool { return s.Calls >= answered+inFlight })
	return job
}

func (m *model) until(script string) {
	m.T.Helper()
	testkit.Await(m.T, script, func() bool { return m.Try(script).Code == 0 })
}

// awaitJournal returns once the worker has that many results of unsettled chunks.
func (m *model) awaitJournal(results int) {
	m.until(fmt.Sprintf(`[ "$(cat "${BOBR_HOME:-$HOME/.local/share/bobr}"/journals/*/* | grep -c case_id)" = %d ]`, results))
}

func (m *model) finish(line string, calls int) {
	m.T.Helper()
	m.answerAll()
	got, want := m.Run(line+"--field cases.passed --field cases.failed"), fmt.Sprintf("%d\t%[1]d", m.cases/2)
	if stats := m.Stats(); got != want || stats.Calls != calls {
		m.T.Errorf("got %q after %d calls, want %q after %d", got, stats.Calls, want, calls)
	}
}

func TestGSM8KInOneLine(t *testing.T) {
	questions := testkit.Shared(t, "datasets", "gsm8k-test.jsonl")
	replies, err := chat.Load(testkit.Shared(t, "datasets", "gsm8k-model-solutions.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		server, shell := chat.New(t, chat.Config{Replies: replies}), env.Shell(programs...)
		shell.Env = append(shell.Env, server.Env()...)
		for name, right := range map[string]string{"6b_finetuning": "286", "6b_verification": "515", "175b_finetuning": "458", "175b_verification": "742"} {
			line := `bobr-eval.sh "$1" --input question --expected answer --model "$2" --score number --field cases.passed`
			if env.Bucket != nil { // three workers, each with a home of its own
				line = `run=$(bobr-ingest "$1" --input question --expected answer | bobr-runplan --field run_id)
					for n in 1 2 3; do
						BOBR_HOME=$PWD/$n bobr-runplan work "$run" --stream -- sh -c "bobr-ask --model $2 | bobr-score number" > /dev/null &
					done; wait; bobr-runplan report "$run" --field cases.passed`
			}
			if got := shell.Run(line, questions, name); got != right {
				t.Errorf("%s has %s right, want %s", name, got, right)
			}
		}
		if calls := server.Stats().Calls; calls != 4*1319 {
			t.Errorf("%d calls", calls)
		}
	})
}

func TestAKillRepeatsOnlyTheCallsInFlightAndLeavesNothingRunning(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		m := newModel(t, env, 60)
		job := m.start(evaluate, 10)
		m.awaitJournal(10)
		// The evaluator holds the job's stderr, so Wait returns only when all of its processes are gone.
		if err := errors.Join(syscall.Kill(-job.Process.Pid, syscall.SIGKILL), job.Wait()); err == nil {
			t.Error("the job was not killed")
		}
		m.finish(evaluate, 60+inFlight)
		wantOutput(t, m.Shell, `bobr-runplan list | bobr-runplan chunks --field recovery_count; ls "${BOBR_HOME:-$HOME/.local/share/bobr}"/journals`, "0 0 0")
	})
}

func TestLosingTheMachineLosesNothingThatIsSecondsOld(t *testing.T) {
	m := newModel(t, casetest.Embedded(t), 60)
	job := m.start(evaluate, 10)
	m.until(`[ "$(bobr-runplan list | bobr-runplan results | grep -c '"output":"Say')" = 10 ]`)
	_ = errors.Join(syscall.Kill(-job.Process.Pid, syscall.SIGKILL), job.Wait())
	m.finish("BOBR_HOME=$PWD/elsewhere "+evaluate, 60+inFlight)
}

func TestAnInterruptRepeatsNoCall(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		m := newModel(t, env, 60)
		job := m.start(evaluate+"2> log", 10)
		if err := syscall.Kill(-job.Process.Pid, syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		m.until("grep 'results in flight' log")
		m.answerAll()
		if _ = job.Wait(); job.ProcessState.ExitCode() != 130 || m.Stats().Calls != 10+inFlight {
			t.Errorf("%v after %d calls", job.ProcessState, m.Stats().Calls)
		}
		m.finish(evaluate, 60)
	})
}

func TestAnOutageRepeatsNoCall(t *testing.T) {
	for _, service := range []string{"postgres", "s3"} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			env := casetest.Servers(t)
			relays := map[string]*testkit.Relay{"postgres": testkit.NewRelay(t, env.Catalog), "s3": testkit.NewRelay(t, env.Bucket.Endpoint)}
			env.Catalog = relays["postgres"].URL
			env.UseEndpoint(relays["s3"].URL)
			m := newModel(t, env, 60)
			job := m.start(evaluate+"--field cases.passed 2> log", 10)
			relays[service].Cut()
			m.answerAll()
			m.until("grep 'trying again' log")
			relays[service].Mend()
			if err := job.Wait(); err != nil || fmt.Sprint(job.Stdout) != "30\n" || m.Stats().Calls != 60 {
				t.Errorf("%v: %v after %d calls\n%s", err, job.Stdout, m.Stats().Calls, m.Run("cat log"))
			}
		})
	}
}

func TestScoringAgainMakesNoCall(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		m := newModel(t, env, 40)
		m.finish(evaluate+"--repeat 3 --run-name first ", 120)
		const again = `bobr-eval.sh sums.jsonl --input q --expected a --outputs-from first --field cases.passed --score `
		wantOutput(t, m.Shell, again+"exact; "+again+`exact --extract '(\d+)'`, "0 20")
		const corrected = `sed '2s/"a":"2"/"a":"1"/' sums.jsonl > corrected.jsonl; `
		wantOutput(t, m.Shell, corrected+strings.Replace(again, "sums", "corrected", 1)+"number", "21")
		wantOutput(t, m.Shell, evaluate+`--repeat 3 --reuse first --min-score 0.6 --field gate_status --field reused.results || echo $?`, "fail 120 1")
		m.finish(evaluate+"--repeat 3 --reuse first --min-score 0.5 ", 120)
		m.finish(evaluate+"--repeat 4 --reuse first ", 160)
	})
}

func TestAMistakeStopsWithinTheFirstCallsAndLeavesTheRunOpen(t *testing.T) {
	server := chat.New(t, chat.Config{Key: apiKey, Script: func(call chat.Call, r *chat.Response) {
		if status := map[string]int{"absent": 404, "refused": 400}[call.Model]; status != 0 {
			r.Status, r.Text = status, "there is no such model"
		}
	}})
	m := newModel(t, casetest.Embedded(t), 2000)
	m.Shell.Env = append(m.Shell.Env, server.Env()...)
	const line = `bobr-eval.sh sums.jsonl --input q --expected a --score number --verbose `
	for _, c := range []struct {
		line, cause string
		code, calls int
	}{
		{"OPENAI_API_KEY=" + apiKey + "x " + line + "--model m", "401", 1, 4},
		{line + "--model absent", "no such model", 1, 4},
		{line + "--model refused", "no such model", 1, 400},
		{line + "--model m --price 1000000,0 --max-cost 20", "--max-cost", 1, 100},
	} {
		before := server.Stats().Requests
		r := m.Try(c.line)
		calls := server.Stats().Requests - before
		if r.Code != c.code || calls > c.calls || !strings.Contains(r.Stderr, c.cause) || !strings.Contains(r.Stderr, "is left open") {
			t.Errorf("%s: exit %d after %d calls\n%s", c.line, r.Code, calls, m.Try(strings.Replace(c.line, "--verbose", "", 1)).Stderr)
		}
		if strings.Contains(r.Stdout+r.Stderr, apiKey) {
			t.Errorf("%s printed the key", c.line)
		}
	}
	// The right key, and a higher limit, go on with the same run.
	before := server.Stats().Calls
	r := m.Try(line + "--model m --price 1000000,0 --max-cost 1e9 --field cases.passed")
	if r.Stdout != "1000\n" || !strings.Contains(r.Stderr, "continuing run") || server.Stats().Calls-before >= 2000 {
		t.Errorf("got %q after %d more calls", r.Stdout, server.Stats().Calls-before)
	}
	wantOutput(t, m.Shell, `grep -rl `+apiKey+` "$HOME" "${BOBR_HOME:-.}" "$(dirname "$BOBR_CATALOG")" || echo nowhere`, "nowhere")
}

func TestAMistakeInTheLineCostsNoCallAndMakesNoRun(t *testing.T) {
	m := newModel(t, casetest.Embedded(t), 2000)
	m.Run(`sed -i.bak '1,1999s/^{/{"topic":"sums",/' sums.jsonl`)
	for line, cause := range map[string]string{
		evaluate + "--prompt '{{.qestion}}'":                           "qestion",
		evaluate + "--prompt '{{'":                                     "--prompt",
		evaluate + "--system 'On {{.metadata.topic}}'":                 "line 2000",
		evaluate + "--price 1":                                         "--price takes",
		evaluate + "--extract '('":                                     "--extract",
		evaluate + "--score judge --judge-model j --rubric '{{'":       "--rubric",
		"echo '{{.input}}' | " + evaluate + "--prompt-file /dev/stdin": "not a regular file",
		"OPENAI_BASE_URL= OPENAI_API_KEY= " + evaluate:                 "no server is set",
	} {
		if r := m.Try(line); r.Code != 2 || !strings.Contains(r.Stderr, cause) || strings.Count(r.Stderr, "error[") != 1 {
			t.Errorf("%s: exit %d\n%s", line, r.Code, r.Stderr)
		}
	}
	if runs, requests := m.Run("bobr-runplan list"), m.Stats().Requests; runs != "" || requests != 0 {
		t.Errorf("%d requests, and the runs %s", requests, runs)
	}
}

func TestAJudgeOnAnotherServerGetsItsOwnKey(t *testing.T) {
	m := newModel(t, casetest.Embedded(t), 4)
	line := `bobr-eval.sh sums.jsonl --input q --expected a --field score.mean --model m --score judge --judge-model j ` +
		`--judge-prompt '{{.output}} GRADE: P' --judge-base-url ` + chat.New(t, chat.Config{Key: apiKey}).URL
	if r := m.Try(line); r.Code == 0 || !strings.Contains(r.Stderr, "unauthorized") {
		t.Errorf("the judge was let in without a key of its own: %+v", r)
	}
	wantOutput(t, m.Shell, "JUDGE_API_KEY="+apiKey+" "+line, "0.5")
}

func TestAJudgeAndACommandTakeEitherStage(t *testing.T) {
	m := newModel(t, casetest.Embedded(t), 4)
	const line = `bobr-eval.sh sums.jsonl --input q --expected a --field score.mean `
	wantOutput(t, m.Shell, line+`--model m --score judge --judge-model j --judge-prompt '{{.output}} GRADE: P'`, "0.5")
	wantOutput(t, m.Shell, line+`--model m -- sed 's/^{/{"value":0.25,/'`, "0.25")
	wantOutput(t, m.Shell, line+`--score number -- sed 's/^{/{"output":"2",/'`, "0.5")
	wantOutput(t, m.Shell, `bobr-eval.sh sums.jsonl --input q --model m --prompt "It's {{.input}}" --dry-run | grep -c "It's Say"`, "4")
	if calls := m.Stats().Calls; calls != 12 {
		t.Errorf("%d calls", calls)
	}
}

func TestRepliesThatGotNoScoreAreNotBoughtAgain(t *testing.T) {
	const line = `bobr-eval.sh sums.jsonl --input q --expected a --model m --field cases.passed `
	const judge = line + `--score judge --judge-model j --judge-prompt 'GRADE: C {{.output}}' --judge-price 1000000,0 --judge-max-cost `
	for name, c := range map[string]struct {
		stopped, finished string
		calls             int
	}{
		"a judge stops":      {judge + "20", judge + "1e9", 2 * 150},
		"a scorer kills all": {line + "-- sh mark.sh", "touch calm; " + line + "-- sh mark.sh", 150},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(t, casetest.Embedded(t), 150)
			// The kill comes after the last reply, so no call is in flight.
			m.Run(`echo '[ -e calm ] || { cat > /dev/null; echo "{\"stop\":{}}"; kill -s KILL 0; }; sed "s/^{/{\"value\":1,/"' > mark.sh`)
			if r := m.Try(c.stopped); r.Code != 1 || m.Stats().Calls == 0 {
				t.Fatalf("exit %d after %d calls\n%s", r.Code, m.Stats().Calls, r.Stderr)
			}
			if got := m.Run(c.finished); got != "150" || m.Stats().Calls != c.calls {
				t.Errorf("%s passed after %d calls, want %d calls", got, m.Stats().Calls, c.calls)
			}
		})
	}
}

func TestACommandScoresNoFailedCall(t *testing.T) {
	m := newModel(t, casetest.Embedded(t), 3)
	m.Run(`echo '{"q":"[status 400]"}' >> sums.jsonl`)
	const passAll = `sed 's/.*\("case_id":"[^"]*"\).*/{\1,"value":1}/'`
	wantOutput(t, m.Shell, `bobr-eval.sh sums.jsonl --input q --model m --field cases.passed --field cases.error -- `+passAll+` || echo $?`, "3 1 1")
}

// Each question has two tokens, at a dollar each.
func TestMaxCostHoldsHoweverOftenTheCommandStarts(t *testing.T) {
	const line = `bobr-eval.sh sums.jsonl --input q --expected a --chunk-size 4 `
	const ask = `--model m --price 1000000,0 --max-cost 20 `
	for name, rest := range map[string]string{
		"a scorer that keeps failing": ask + `-- sh -c 'sed "s/^{/{\"value\":1,/; 3q"; exit 1'`,
		"a start for each chunk":      `-- sh -c 'bobr-ask ` + ask + `| bobr-score number'`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(t, casetest.Embedded(t), 60)
			if r := m.Try(line + rest); r.Code != 1 || m.Stats().Calls != 10 || !strings.Contains(r.Stderr, "--max-cost is $20") {
				t.Errorf("exit %d after %d calls\n%s", r.Code, m.Stats().Calls, r.Stderr)
			}
		})
	}
}
