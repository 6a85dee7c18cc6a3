package test_test

import (
	"strings"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

func filterShell(t *testing.T) *testkit.Shell {
	sh := testkit.NewShell(t, "bobr-ask", "bobr-score")
	sh.Env = append(sh.Env, chat.New(t, chat.Config{}).Env()...)
	return sh
}

func TestFiltersRefuseInputPastALimitUnderAMemoryCap(t *testing.T) {
	const ask = "bobr-ask --model m --field output"
	for name, c := range map[string]struct{ script, message string }{
		"a line to ask":     {`endless '{"input":"' a | ` + ask, "16 MiB"},
		"a line to score":   {`endless '{"output":"' a | bobr-score exact --field value`, "16 MiB"},
		"a line's nesting":  {`{ printf '{"input":'; nested 1000000; echo '}'; } | ` + ask, "127"},
		"a template's file": {`record | ` + ask + ` --prompt-file /dev/zero`, "1048576"},
		"a template's text": {`record | ` + ask + ` --prompt "{{range 1000000000}}$(repeat 1000 a){{end}}"`, "16 MiB"},
		"--jobs":            {`record | ` + ask + ` --jobs 1025`, "1024"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(filterShell(t), usualCap, c.script, 2, c.message)
		})
	}
}

func TestFiltersTakeLargeCasesAndRepliesUnderAMemoryCap(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"replies past the limit": {`{ echo '{"input":"1"}'; until [ -s out ]; do sleep 0.05; done; seq -f '{"input":"[size 5000000] %g"}' 40; } |
			bobr-ask --model m > out; grep -c 'the response is longer than 4 MiB' out`, "40"},
		"a damaged file of kept replies": {`truncate -s 400M replies-0; echo '{"case_id":"a","case_ordinal":0,"source":{"input":"7"}}' |
			BOBR_JOURNAL='{"dir":".","chunk_size":1}' bobr-ask --model m --field usage.finish_reason`, "stop"},
		"replies at the limit": {`seq -f '{"input":"[size 1048000] 7","expected":7,"n":%g}' 70 |
			bobr-ask --model m | bobr-score number --field value | uniq -c`, "70 true"},
		"lines near the limit": {`repeat 16000000 a > text; for i in $(seq 12); do printf '{"input":"[delay 50]","extra":"'; cat text; echo '"}'; done |
			bobr-ask --model m --field output | uniq -c`, "12 [delay 50]"},
		"inputs as large as a dataset holds": {`repeat 8000000 a > text; for i in $(seq 8); do printf '{"input":"[null]'; cat text; echo '"}'; done |
			bobr-ask --model m --field usage.finish_reason | uniq -c`, "8 stop"},
		"an output of numbers": {`{ printf '{"expected":1,"output":"'; repeat 500000 1 | sed 's/1/1,/g'; echo '"}'; } |
			bobr-score number --extract '(.)' --field value`, "false"},
		"an output past the limit": {`{ printf '{"expected":1,"output":"'; repeat 8000000 1; echo '"}'; } |
			bobr-score number --field message`, "the output is longer than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r := tryCapped(filterShell(t), usualCap, c.script); r.Code != 0 || strings.TrimSpace(r.Stdout) != c.want {
				t.Errorf("exit %d, stdout %.200q, stderr %.600s", r.Code, r.Stdout, r.Stderr)
			}
		})
	}
}

// A worker is killed at its second case, and a line of its journal then grows past the cap.
func TestADamagedJournalIsPassedOverUnderAMemoryCap(t *testing.T) {
	const script = `cat > evaluate <<'END'
while read -r line; do
	if [ -e called ] && mkdir killed 2> /dev/null; then
		until grep -rl case_id "$BOBR_HOME/journals" > journal; do sleep 0.05; done
		kill -9 $PPID
		exit
	fi
	echo call >> called
	printf '%s\n' "$line" | bobr-ask --model m | bobr-score exact
done
END
seq -f '{"q":"%g","a":"1"}' 2 | ingest --expected a | bobr-runplan create > run
bobr-runplan work --jobs 1 -- sh evaluate < run > /dev/null 2>&1 || true
for file in $(cat journal); do echo >> "$file"; truncate -s 400M "$file"; done
bobr-runplan work --jobs 1 -- sh evaluate < run > /dev/null
wc -l < called`
	t.Parallel()
	sh := testkit.NewShell(t)
	sh.Env = append(sh.Env, chat.New(t, chat.Config{}).Env()...)
	if r := tryCapped(sh, usualCap, script); r.Code != 0 || r.Stdout != "2\n" {
		t.Errorf("exit %d, stdout %.200q, stderr %.600s", r.Code, r.Stdout, r.Stderr)
	}
}
