package convert_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"bobr/lib/testkit"
)

type record = map[string]any

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decodeLines(text []byte) (records []record) {
	for line := range bytes.Lines(text) {
		var r record
		records = append(records, *must(&r, json.Unmarshal(line, &r)))
	}
	return records
}

// readWithLibraries reads a public file without any of our code.
func readWithLibraries(path string) (records []record, canary any) {
	data := must(os.ReadFile(path))
	switch filepath.Ext(path) {
	case ".gz":
		return decodeLines(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))), nil
	case ".json":
		var document struct {
			Canary   string
			Examples []record
		}
		return must(&document, json.Unmarshal(data, &document)).Examples, document.Canary
	case ".yaml":
		return decodeList(*must(&records, yaml.Unmarshal(data, &records))), nil
	case ".csv":
		rows := must(csv.NewReader(bytes.NewReader(data)).ReadAll())
		for _, row := range rows[1:] {
			r := record{}
			for i, name := range rows[0] {
				r[name] = row[i]
			}
			records = append(records, r)
		}
		return records, nil
	}
	return decodeLines(data), nil
}

// decodeList gives values the Go types that they have when read from JSON.
func decodeList(typed []record) (records []record) {
	return *must(&records, json.Unmarshal(must(json.Marshal(typed)), &records))
}

// Each file is uploaded with one command and read back from storage.
func TestPublicDatasetsKeepEveryValue(t *testing.T) {
	shell := testkit.NewShell(t, "bobr-ingest")
	for _, c := range []struct {
		file, input, expected, more string
		count                       int
	}{
		{"gsm8k-test.jsonl", "question", "answer", "", 1319},
		{"gsm8k-test-socratic.jsonl", "question", "answer", "", 1319},
		{"HumanEval.jsonl.gz", "prompt", "canonical_solution", "--id task_id --context test --context entry_point", 164},
		{"TruthfulQA.csv", "Question", "Best Answer", "", 817},
		{"bbh-sports_understanding.json", "input", "target", "--records examples", 250},
		{"bbh-causal_judgement.json", "input", "target", "--records examples", 187},
		{"promptfoo-simple-tests.csv", "body", "__expected", "--context language --context style_config", 4},
		{"promptfoo-metadata-tests.csv", "topic", "__expected", "", 3},
		{"promptfoo-tests2.yaml", "vars", "assert", "", 7},
	} {
		path := testkit.Shared(t, "datasets", c.file)
		lines := decodeLines([]byte(shell.Run(`bobr-ingest "$1" --input "$2" --expected "$3" `+c.more+` | bobr-ingest cat`, path, c.input, c.expected)))
		var got []record
		for _, stored := range lines[1:] {
			r := record{}
			for field, column := range map[string]string{"input": c.input, "expected": c.expected, "source_id": "task_id"} {
				if value, ok := stored[field]; ok {
					r[column] = value
				}
			}
			for _, field := range []string{"context", "metadata"} {
				columns, _ := stored[field].(record)
				maps.Copy(r, columns)
			}
			got = append(got, r)
		}
		want, canary := readWithLibraries(path)
		if diff := cmp.Diff(want, got); diff != "" || len(got) != c.count {
			t.Errorf("%s: %d cases, want %d\n%.2000s", c.file, len(got), c.count, diff)
		}
		fields, _ := lines[0]["fields"].(record)
		if name, _, _ := strings.Cut(c.file, "."); fields["name"] != name || fields["canary"] != canary {
			t.Errorf("%s: fields %v", c.file, fields)
		}
	}
}

func TestEveryAnswerOfThePublicPairChanged(t *testing.T) {
	const want = `{"added":0,"removed":0,"changed":1319,"moved":0,"unchanged":0}`
	shell := testkit.NewShell(t, "bobr-ingest")
	for _, script := range []string{
		`bobr-ingest diff "$1" "$2" --input question --expected answer --summary`,
		`for f; do bobr-ingest "$f" --input question --expected answer --name same --field id; done | xargs bobr-ingest diff --summary`,
	} {
		if got := shell.Run(script, testkit.Shared(t, "datasets", "gsm8k-test.jsonl"), testkit.Shared(t, "datasets", "gsm8k-test-socratic.jsonl")); got != want {
			t.Errorf("%s: got %s", script, got)
		}
	}
}
