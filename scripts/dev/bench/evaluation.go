package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"bobr/lib/testkit/chat"
)

// Both sides must find the same number of right answers, so that neither is timed doing less.
const (
	evaluateGSM8K = `$OFFLINE bobr-eval.sh $GSM8K --input question --expected answer --model 6b_finetuning --score number ` +
		`--field cases.passed --field cases.error %s > $N/counts; [ "$(cat $N/counts)" = "$(printf '286\t0')" ]`
	promptfooGSM8K = `PROMPTFOO_CONFIG_DIR=$N $OFFLINE $BOBR_BENCH_PROMPTFOO eval --no-cache --no-table --no-progress-bar --max-concurrency %d > $N/log; ` +
		`grep -q '286 passed' $N/log`

	promptfooConfig = `prompts: ['{{question}}']
providers: ['openai:chat:6b_finetuning']
tests: file://tests.jsonl
defaultTest:
  assert:
    - type: javascript
      value: |
        const last = text => Number((text.match(/-?\d[\d,]*(\.\d+)?/g) || ['none']).pop().replaceAll(',', ''));
        return last(output) === last(context.vars.answer);
`
	unevenCalls = "-latency 200ms -slow-every 20 -slow-latency 2s"
)

func evaluationRows() []comparison {
	ours := func(flags string) side {
		return side{run: "export BOBR_HOME=$N/home; " + fmt.Sprintf(evaluateGSM8K, flags)}
	}
	return []comparison{{
		id: "28", work: "`bobr eval` of GSM8K, through a chat server that answers at once", peerName: "promptfoo", target: 20, runs: 9,
		setup: func(l *lab) {
			l.offlineChat("")
			l.promptfoo()
		},
		ours: ours(""), peer: side{run: fmt.Sprintf(promptfooGSM8K, 64)},
	}, {
		id: "29", work: "the same, 32 calls at once; a call takes 0.2 s, and one in twenty 2 s", peerName: "the server's busy time ÷ 32", target: 1 / 1.2, runs: 1,
		setup: func(l *lab) { l.offlineChat(unevenCalls) },
		ours:  ours("--jobs 32"), bound: busyTime(32),
	}, {
		id: "29p", work: "the same", peerName: "promptfoo", target: 1, runs: 1,
		setup: func(l *lab) {
			l.offlineChat(unevenCalls)
			l.promptfoo()
		},
		ours: ours("--jobs 32"), peer: side{run: fmt.Sprintf(promptfooGSM8K, 32)},
	}, {
		id: "30", work: "the same, 128 calls asked for; the server refuses above 24", peerName: "the server's busy time ÷ 24", target: 1 / 1.4, runs: 1,
		setup: func(l *lab) { l.offlineChat(unevenCalls + " -max-in-flight 24") },
		ours:  ours("--jobs 128"), bound: busyTime(24),
		counts: func(l *lab, _ usage) string {
			stats := l.chatStats()
			return fmt.Sprintf("%.1f%% of calls refused (at most 10%%); no case an error", 100*float64(stats.Throttled)/float64(stats.Requests))
		},
	}}
}

// offlineChat starts a server of GSM8K's solutions in a network namespace that has only loopback. $OFFLINE runs a command there.
func (l *lab) offlineChat(flags string) {
	l.require("BOBR_TEST_SHARED", "name the directory with datasets/gsm8k-test.jsonl and datasets/gsm8k-model-solutions.jsonl.gz")
	l.vars["GSM8K"] = l.vars["BOBR_TEST_SHARED"] + "/datasets/gsm8k-test.jsonl"
	l.compile("chat", "$SOURCE/scripts/dev/chat")
	server := l.sh(`unshare -rn sh -c 'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$@"' sh \
		./chat -replies "$BOBR_TEST_SHARED"/datasets/gsm8k-model-solutions.jsonl.gz ` + flags + ` > url & echo $!`)
	l.cleanups = append(l.cleanups, func() { l.sh("kill " + server) })
	l.vars["OPENAI_BASE_URL"] = l.sh("until [ -s url ]; do kill -0 " + server + "; sleep 0.1; done; cat url")
	l.vars["OPENAI_API_KEY"] = "none"
	l.vars["OFFLINE"] = "nsenter --target " + server + " --user --net --preserve-credentials"
}

func (l *lab) chatStats() (stats chat.Stats) {
	text := l.sh("$OFFLINE curl -sf " + strings.TrimSuffix(l.vars["OPENAI_BASE_URL"], "/v1") + "/stats")
	l.check(json.Unmarshal([]byte(text), &stats))
	return stats
}

// busyTime returns the least time in which the calls since its last use could have been made, that many at once.
func busyTime(atOnce int) func(*lab) float64 {
	var before time.Duration
	return func(l *lab) float64 {
		busy := l.chatStats().Busy - before
		before += busy
		if busy == 0 {
			l.check(errors.New("the chat server had no calls"))
		}
		return busy.Seconds() / float64(atOnce)
	}
}

func (l *lab) promptfoo() {
	l.require("BOBR_BENCH_PROMPTFOO", "give the command that runs promptfoo, which comes from npm")
	for _, name := range []string{"TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"} {
		l.vars["PROMPTFOO_DISABLE_"+name] = "1"
	}
	l.vars["PROMPTFOO_FAILED_TEST_EXIT_CODE"] = "0"
	l.write("promptfooconfig.yaml", promptfooConfig)
	l.sh(`jq -c '{vars: .}' $GSM8K > tests.jsonl`)
}

// evaluationScenarios go through a chat server that repeats each question at once.
func evaluationScenarios() []scenario {
	const evaluate = "bobr-eval.sh $RECORDS --input q --expected a --stats "
	setup := func(mark string) func(*lab, int) {
		return func(l *lab, n int) {
			server := chat.Start(chat.Config{})
			l.cleanups = append(l.cleanups, server.Close)
			l.vars["OPENAI_BASE_URL"], l.vars["RECORDS"] = server.URL, l.dir+"/questions.jsonl"
			l.sh(fmt.Sprintf(`seq %d | sed 's/.*/{"q":"%s Say the number &","a":&}/' > $RECORDS`, n, mark))
		}
	}
	steps := func(flags string) []step {
		asking := evaluate + flags + "--model m --score number "
		return []step{
			{label: "`bobr eval " + flags + "--model`", run: asking + "--run-name first"},
			{label: "`bobr eval --reuse`", run: asking + "--reuse first"},
			{label: "`bobr eval --outputs-from`", run: evaluate + "--outputs-from first --score includes"},
			{label: "`bobr-runplan results`", run: "bobr-runplan results first --stats"},
		}
	}
	return []scenario{
		{name: "evaluation", title: "Evaluating a model, by number of cases", sizes: []int{20_000, 200_000}, setup: setup(""), steps: steps("")},
		{
			name: "samples", title: "Evaluating with 100 repeats and 64 KB replies, by number of cases", sizes: []int{5, 50},
			setup: setup("[size 65536]"), steps: steps("--repeat 100 "), mebibytes: 640,
		},
	}
}
