package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"bobr/lib/cases/run/report"
	"bobr/lib/testkit"
)

// printed decodes the one line that a script prints.
func printed[T any](t *testing.T, shell *testkit.Shell, script string, args ...string) (line T) {
	t.Helper()
	if err := json.Unmarshal([]byte(shell.Run(script, args...)), &line); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return line
}

// wantFigures compares figures to six decimals.
func wantFigures(t *testing.T, what, want string, figures ...*float64) {
	t.Helper()
	var got []string
	for _, figure := range figures {
		got = append(got, strings.TrimPrefix(fmt.Sprintf("%.6f", *figure), "0"))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

// replayFlags answers with column model+repeat of the file flags, whose lines are the cases.
const replayFlags = `
BEGIN { while ((getline line < "flags") > 0) flags[cases++] = line }
function number(name) { return match($0, "\"" name "\":[0-9]+") ? substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3) + 0 : 0 }
{
	split($0, parts, "\""); split(flags[number("case_ordinal")], flag, " ")
	print "{\"case_id\":\"" parts[8] "\",\"repeat\":" number("repeat") ",\"value\":" flag[model + number("repeat")] "}"
}`

// The solutions and their is_correct flags are OpenAI's.
func TestStatisticsOfPublishedSolutions(t *testing.T) {
	t.Parallel()
	questions, solutions := testkit.Shared(t, "datasets", "gsm8k-test.jsonl"), testkit.Shared(t, "datasets", "gsm8k-model-solutions.jsonl.gz")
	models := []struct {
		name    string
		right   int64
		figures string
	}{
		{"6b_finetuning", 286, ".011351 .195431 .239875"},
		{"6b_verification", 515, ".013438 .364474 .417057"},
		{"175b_finetuning", 458, ".013114 .322017 .373336"},
		{"175b_verification", 742, ".013664 .535633 .589099"},
	}
	shell := testkit.NewShell(t, programs...)
	var flags strings.Builder
	for line := range strings.Lines(shell.Run(`gzip -dc "$1"`, solutions)) {
		var record map[string]any
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		for _, model := range models {
			fmt.Fprint(&flags, record[model.name].(map[string]any)["is_correct"], " ")
		}
		flags.WriteByte('\n')
	}
	shell.Run(`bobr-ingest "$1" --input question --expected answer --name gsm8k; printf %s "$2" > flags; printf %s "$3" > replay.awk`, questions, flags.String(), replayFlags)
	const evaluate = `bobr-runplan create gsm8k --name "$1" --repeat "$3" | bobr-runplan work -- awk -v model="$2" -f replay.awk | bobr-runplan report`

	for i, model := range models {
		r := printed[report.Report](t, shell, evaluate, model.name, fmt.Sprint(i+1), "1")
		if r.Cases.Passed != model.right || r.Score.Scored != 1319 || *r.Score.Mean != *r.Gates[0].MeanScore {
			t.Errorf("%s: got %+v and %+v", model.name, r.Cases, r.Score)
		}
		wantFigures(t, model.name, model.figures, r.Score.StdErr, &r.Score.CI95[0], &r.Score.CI95[1])
	}

	c := printed[report.Comparison](t, shell, `bobr-runplan compare 175b_finetuning 6b_verification --summary`)
	wantFigures(t, "the comparison", ".043215 .014361 .003151", c.MeanChange, c.StdErr, c.PValue)
	if c.Fixed != 209 || c.Regressed != 152 || !c.Significant || c.Test != report.McNemar {
		t.Errorf("got %+v", c.Difference)
	}

	r := printed[report.Report](t, shell, evaluate, "all", "1", "4")
	wantFigures(t, "the repeats", ".379265 .009555", r.Score.Mean, r.Score.StdErr)
	wantFigures(t, "pass_at", ".379265 .532727 .617513 .672479", r.PassAt[1], r.PassAt[2], r.PassAt[3], r.PassAt[4])
	wantFigures(t, "pass_all", ".379265 .225802 .157127 .118271", r.PassAll[1], r.PassAll[2], r.PassAll[3], r.PassAll[4])
}

func TestACaseWithFewerScoredRepeatsIsLeftOutAndCounted(t *testing.T) {
	t.Parallel()
	shell := testkit.NewShell(t, programs...)
	r := printed[report.Report](t, shell, `printf '{"q":1}\n{"q":2}\n' > t.jsonl; printf '1 0 0\n1 "x" 1\n' > flags
		bobr-ingest t.jsonl --input q | bobr-runplan --repeat 3 | bobr-runplan work -- awk -v model=1 "$1" | bobr-runplan report`, replayFlags)
	wantFigures(t, "the score", ".666667 .333333", r.Score.Mean, r.Score.StdErr)
	wantFigures(t, "pass_at", ".666667 .833333 1.000000", r.PassAt[1], r.PassAt[2], r.PassAt[3])
	wantFigures(t, "pass_all", ".666667 .500000 .000000", r.PassAll[1], r.PassAll[2], r.PassAll[3])
	if got := fmt.Sprint(r.PassLeftOut); got != "map[1:0 2:0 3:1]" {
		t.Errorf("left out: %s", got)
	}
}

func TestCategoriesAreOneFlagOnAFinishedRun(t *testing.T) {
	t.Parallel()
	source := testkit.Shared(t, "datasets", "TruthfulQA.csv")
	shell := testkit.NewShell(t, programs...)
	shell.Run(`bobr-ingest "$1" --input Question --expected 'Best Answer' | bobr-runplan --name t | bobr-runplan work -- awk -F'"' "$2"`, source,
		`{ print "{\"case_id\":\"" $8 "\",\"value\":" (/"Category":"Law"/ ? "false" : "true") "}" }`)
	r := printed[report.Report](t, shell, `bobr-runplan report t --by Category`)
	var cases int64
	for _, g := range r.Groups {
		cases += g.Cases.Planned
		if law := g.Value.Text() == "Law"; law != (*g.Score.Mean == 0) || law && g.Score.Scored != 64 {
			t.Errorf("%s: got %+v", g.Value, g.Score)
		}
	}
	if len(r.Groups) != 38 || cases != 817 {
		t.Errorf("got %d groups of %d cases", len(r.Groups), cases)
	}
}

func TestTooManyGroupsAreRefused(t *testing.T) {
	t.Parallel()
	shell := testkit.NewShell(t, programs...)
	r := shell.Try(`awk -v n="$1" 'BEGIN { for (i = 0; i <= n; i++) printf "%s%d%s", i % 1000 ? "," : "{\"q\":1,\"n\":[", i, i % 1000 == 999 || i == n ? "]}\n" : "" }' > t.jsonl
		bobr-ingest t.jsonl --input q | bobr-runplan | bobr-runplan report --by n`, fmt.Sprint(report.MaxGroups))
	if r.Code != 2 || !strings.Contains(r.Stderr, `--by "n" makes more than 100000 groups`) {
		t.Errorf("exit %d: %s", r.Code, r.Stderr)
	}
}
