package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"bobr/lib/cases/run/export"
	"bobr/lib/testkit"
)

// runOfTexts makes the run name, in which case i has texts[i] as its input, expected answer, tag, output and message.
// Scores has the value of each case; one that it lacks stays missing.
func runOfTexts(t *testing.T, shell *testkit.Shell, name string, texts []string, scores ...float64) {
	t.Helper()
	var cases, replies bytes.Buffer
	for i, text := range texts {
		_ = json.NewEncoder(&cases).Encode(map[string]any{"q": text, "a": text, "tags": []string{text}})
		if i < len(scores) {
			_ = json.NewEncoder(&replies).Encode(map[string]any{"value": scores[i], "output": name + ":" + text, "message": text})
		}
	}
	for file, content := range map[string][]byte{"cases.jsonl": cases.Bytes(), "replies": replies.Bytes()} {
		if err := os.WriteFile(filepath.Join(shell.Dir, file), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	shell.Run(`bobr-ingest cases.jsonl --input q --expected a --tags tags | bobr-runplan --name="$1" --meta="note=$1" | bobr-runplan work -- awk -F'"' "$2"`, name, `
		BEGIN { while ((getline line < "replies") > 0) reply[n++] = line }
		(substr($11, 2) + 0) in reply { print "{\"case_id\":\"" $8 "\"," substr(reply[substr($11, 2) + 0], 2) }`)
}

func TestExportsKeepTextAsText(t *testing.T) {
	t.Parallel()
	formulas := []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " \u200b=1", "\ufeff=1", "＝1"}
	harmless := []string{"-1.5", "1", "a,\"b\"\nc", "</script><b>", "'x", "é\x00\x1b"}
	texts := slices.Concat(formulas, harmless, []string{"unanswered"})
	shell := testkit.NewShell(t, programs...)
	runOfTexts(t, shell, "=r", texts, slices.Repeat([]float64{0.1}, len(texts)-1)...)

	table, err := csv.NewReader(strings.NewReader(shell.Run(`bobr-runplan results =r --format csv`))).ReadAll()
	if err != nil || len(table) != 1+len(texts) {
		t.Fatalf("got %d rows: %v", len(table), err)
	}
	file := []byte(shell.Run(`bobr-runplan results =r --format parquet`))
	rows, err := parquet.Read[export.Row](bytes.NewReader(file), int64(len(file)))
	if err != nil || len(rows) != len(texts) {
		t.Fatalf("got %d rows: %v", len(rows), err)
	}
	for i, text := range texts[:len(texts)-1] {
		cell := text
		if i < len(formulas) {
			cell = "'" + text
		}
		for column, want := range map[string]string{"input": cell, "expected": cell, "message": cell, "output": "'=r:" + text, "score": "0.1", "cost": ""} {
			if got := table[1+i][slices.Index(table[0], column)]; got != want {
				t.Errorf("CSV: %s is %q, want %q", column, got, want)
			}
		}
		row := rows[i]
		if *row.Input != text || *row.Message != text || *row.Output != "=r:"+text || *row.Score != 0.1 || row.Cost != nil || row.JSONColumns != "tags value" {
			t.Errorf("Parquet changed %q: %+v", text, row)
		}
	}
	if last := rows[len(rows)-1]; last.CaseStatus != "missing" || last.Outcome != nil || *last.Input != "unanswered" {
		t.Errorf("the missing case is %+v", last)
	}
	wantOutput(t, shell, `bobr-runplan results =r =r --status missing --format csv | cut -d, -f2,6`, "case_ordinal,case_status 15,missing 15,missing")
}
