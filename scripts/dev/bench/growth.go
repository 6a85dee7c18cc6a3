package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// scenario is a sequence of commands, run from an empty home at each of its sizes.
type scenario struct {
	name, title string
	sizes       []int // the last is ten times the one before
	setup       func(l *lab, size int)
	steps       []step
	warm        string // a line that brings into the page cache what the steps read; default readInputs
	mebibytes   int    // about how much a step writes at the largest size
}

// readInputs reads the workloads and all that the pass has written.
const readInputs = "find $FILES $CASES $RECORDS $N/ -type f -print0 | xargs -0 -r -P 2 cat > /dev/null"

// step is a timed line, with an untimed one before it. $N is a new directory for each pass, and holds the home.
type step struct {
	label, before, run string
	unsettled          bool // leave what before wrote unflushed
}

// scenarioResult is indexed by size, then by step.
type scenarioResult [][]usage

func (s scenario) measure(ctx context.Context) (result scenarioResult, err error) {
	l := newLab(ctx)
	for _, size := range s.sizes {
		l.vars["SIZE"] = fmt.Sprint(size)
		s.setup(l, size)
		steps := make([]usage, len(s.steps))
		times := make([][]float64, len(s.steps))
		for range runs(3) {
			for i, used := range s.pass(l, size) {
				times[i] = append(times[i], used.Seconds)
				used.PeakMiB = max(used.PeakMiB, steps[i].PeakMiB)
				steps[i] = used
			}
		}
		for i := range steps {
			steps[i].Seconds = median(times[i])
		}
		result = append(result, steps)
	}
	return result, l.close()
}

func (s scenario) pass(l *lab, size int) (used []usage) {
	l.fresh()
	l.vars["BOBR_HOME"] = l.vars["N"] + "/home"
	for _, step := range s.steps {
		l.sh(step.before)
		l.sh(cmp.Or(s.warm, readInputs))
		if !step.unsettled {
			settle(s.mebibytes * size / slices.Max(s.sizes))
		}
		used = append(used, l.inspect(step.run))
	}
	return used
}

func (s scenario) table(result scenarioResult) string {
	header := []string{"Command"}
	for _, size := range s.sizes {
		header = append(header, thousands(size))
	}
	rows := [][]string{append(header, "Time at 10×", "Counts at the largest size")}
	var instant []string
	for i, step := range s.steps {
		largest, before := result[len(result)-1][i], result[len(result)-2][i]
		if step.isVerb() && largest.Seconds < instantSeconds {
			instant = append(instant, step.label)
			continue
		}
		row := []string{step.label}
		for _, steps := range result {
			row = append(row, fmt.Sprintf("%s, %.0f MiB", duration(steps[i].Seconds), steps[i].PeakMiB))
		}
		growth := fmt.Sprintf("%.1f×", largest.Seconds/before.Seconds)
		if largest.Seconds > 11*before.Seconds {
			growth = "**" + growth + "**"
		}
		rows = append(rows, append(row, growth, counts(largest.Stats)))
	}
	text := fmt.Sprintf("### %s\n\n%s", s.title, markdownTable(rows))
	if len(instant) > 0 {
		text += fmt.Sprintf("\nUnder %s at the largest size: %s.\n", duration(instantSeconds), strings.Join(instant, "; "))
	}
	return text
}

// A verb that takes less than instantSeconds gets no row.
const instantSeconds = 0.05

// isVerb reports whether the label can stand alone.
func (s step) isVerb() bool { return strings.HasPrefix(s.label, "`bobr") }

func counts(stats map[string]int64) string {
	var parts []string
	if n := stats["object_requests"] + stats["repository_requests"]; n > 0 {
		parts = append(parts, thousands(int(n))+" requests")
	}
	if n := stats["sql_statements"]; n > 0 {
		parts = append(parts, thousands(int(n))+" statements")
	}
	return strings.Join(parts, ", ")
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
