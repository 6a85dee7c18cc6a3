package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	page      = "docs/performance.md"
	chartFile = "docs/performance.svg"
	// resultsFile lets a run of a few rows update the page of an earlier full run.
	resultsFile = "bin/bench.json"
)

// pageScenarios are the growth scenarios that the page shows. The others hunt for a slow shape, and only print.
var pageScenarios = []string{"cache", "store", "realize", "datasets", "runs", "evaluation"}

type results struct {
	Rows      map[string]rowResult
	Scenarios map[string]scenarioResult
}

func loadResults() *results {
	r := &results{Rows: map[string]rowResult{}, Scenarios: map[string]scenarioResult{}}
	if data, err := os.ReadFile(resultsFile); err == nil {
		_ = json.Unmarshal(data, r) // what cannot be read is measured again
	}
	return r
}

func (r *results) save() error {
	data, err := json.Marshal(r)
	return errors.Join(err, os.WriteFile(resultsFile, data, 0o644))
}

func (r *results) complete() bool {
	for _, c := range comparisons() {
		if _, ok := r.Rows[c.id]; !ok {
			return false
		}
	}
	for _, name := range pageScenarios {
		if r.Scenarios[name] == nil {
			return false
		}
	}
	return true
}

// writePage replaces the marked regions of the page, and draws the chart.
func (r *results) writePage(ctx context.Context) error {
	rows := [][]string{rowHeader}
	for _, c := range comparisons() {
		if result, measured := r.Rows[c.id]; measured {
			rows = append(rows, c.cells(result))
		} else {
			rows = append(rows, []string{c.id, c.work, "", c.peerName, "", "not measured", targetText(c.target), "", ""})
		}
	}
	var growth []string
	for _, s := range scenarios() {
		if result := r.Scenarios[s.name]; result != nil && slices.Contains(pageScenarios, s.name) {
			growth = append(growth, s.table(result))
		}
	}
	machine, err := describeMachine(ctx)
	text, readErr := os.ReadFile(page)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	for name, content := range map[string]string{"rows": markdownTable(rows), "growth": strings.Join(growth, "\n"), "machine": machine} {
		open, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->"
		text = regexp.MustCompile("(?s)"+open+".*"+end).ReplaceAllLiteral(text, []byte(open+content+end))
	}
	return errors.Join(os.WriteFile(page, text, 0o644), os.WriteFile(chartFile, []byte(r.chart()), 0o644))
}

func describeMachine(ctx context.Context) (string, error) {
	l := newLab(ctx)
	rows := [][]string{{"Part", "Is"}}
	for _, part := range [][2]string{
		{"Processor", `echo "$(nproc) cores of $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1)"`},
		{"Memory", `free -g | awk 'NR == 2 { print $2 " GiB" }'`},
		{"System", `echo "Linux $(uname -r | cut -d- -f1), $(findmnt -n -o FSTYPE -T .)"`},
		{"Go", "go env GOVERSION"},
		{"Nix", "nix --version | cut -d' ' -f3"},
		{"OSTree", `ostree --version | sed -n "s/.*Version: '\(.*\)'/\1/p"`},
		{"ninja", "ninja --version"},
		{"ccache", "ccache --version | awk 'NR == 1 { print $3 }'"},
		{"jq", "jq --version"},
		{"PostgreSQL", "pg_config --version | cut -d' ' -f2"},
		{"promptfoo", `test -n "$BOBR_BENCH_PROMPTFOO" && PROMPTFOO_DISABLE_TELEMETRY=1 PROMPTFOO_DISABLE_UPDATE=1 unshare -rn $BOBR_BENCH_PROMPTFOO --version`},
		{"Hugging Face `datasets`", `$BOBR_BENCH_PYTHON -c 'import datasets; print(datasets.__version__)'`},
	} {
		if version := l.sh("(" + part[1] + ") 2> /dev/null || true"); version != "" { // or that peer is absent
			rows = append(rows, []string{part[0], version})
		}
	}
	return markdownTable(rows), l.close()
}

func markdownTable(rows [][]string) string {
	var b strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return b.String()
}
