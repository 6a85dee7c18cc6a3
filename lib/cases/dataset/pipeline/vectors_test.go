package pipeline_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// identities is how the vectors spell what a scan gives.
type identities struct {
	Hash       string   `json:"dataset_hash"`
	VersionID  string   `json:"dataset_version_id"`
	CaseCount  int      `json:"case_count"`
	CaseHashes []string `json:"case_hashes"`
}

func scanText(t testing.TB, text string, options input.Options) (*identities, error) {
	t.Helper()
	options.Stdin = strings.NewReader(text)
	source, err := input.OpenDataset("-", options)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	var hashes []string
	id, err := source.Scan(t.Context(), func(b *dataset.Block) error {
		if b.First != len(hashes) {
			t.Errorf("a block starts at %d after %d cases", b.First, len(hashes))
		}
		for _, c := range b.Cases {
			hashes = append(hashes, c.Hash.String())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &identities{id.Hash.String(), id.VersionID.String(), id.CaseCount, hashes}, nil
}

func TestInputVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/dataset-inputs.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var v struct {
			Name, Input string
			Format      input.Format
			Identity    *identities
		}
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		for _, format := range []input.Format{v.Format, ""} {
			got, err := scanText(t, v.Input, input.Options{Format: format})
			if diff := cmp.Diff(v.Identity, got); diff != "" || err != nil && !errors.Is(err, fault.Invalid) {
				t.Errorf("%s, as %q: %v\n%s", v.Name, format, err, diff)
			}
		}
	}
}
