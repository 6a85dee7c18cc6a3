package canon_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"bobr/lib/canon"
)

type vector struct {
	Input     string
	InputHex  string `json:"input_hex"`
	Canonical *string
}

func readVectors(t testing.TB, path string) []vector {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	for line := range bytes.Lines(data) {
		var v vector
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		raw, err := hex.DecodeString(v.InputHex)
		if err != nil {
			t.Fatal(err)
		}
		v.Input += string(raw)
		vectors = append(vectors, v)
	}
	return vectors
}

func checkVectors(t *testing.T, path string, parse func([]byte) (canon.Value, error)) {
	t.Helper()
	for _, v := range readVectors(t, path) {
		got, err := parse([]byte(v.Input))
		switch {
		case v.Canonical == nil && err == nil:
			t.Errorf("%q: got %s, want an error", v.Input, got)
		case v.Canonical != nil && (err != nil || string(got) != *v.Canonical):
			t.Errorf("%q: got %s, %v; want %s", v.Input, got, err, *v.Canonical)
		}
	}
}

func TestJSONVectors(t *testing.T) { checkVectors(t, "testdata/canonical-json.jsonl", canon.Parse) }

func TestYAMLVectors(t *testing.T) { checkVectors(t, "testdata/yaml.jsonl", canon.ParseYAML) }
