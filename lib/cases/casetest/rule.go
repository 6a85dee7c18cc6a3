package casetest

import (
	"bytes"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/input"
)

// Rule returns the native JSONL dataset of n cases whose objects the vectors in testdata/rule describe.
func Rule(n int) []byte {
	text := fmt.Appendf(nil, `{"schema":"vigilo/dataset-upload/v1","fields":{"dataset_version":"rule-%d",`+
		`"dataset_id":"00000000-0000-4000-8000-000000000000","author":"bobr","notes":{"b":1e0,"a":null}}}`+"\n", n)
	for i := range n {
		text = fmt.Appendf(text, `{"task_type":%q,"id":"00000000-0000-4000-9000-%012x","input":{"x":%[2]d.50,"prompt":"Q%[2]d: caf\u00e9 <&>\n"}`,
			[]string{"classification", "generation"}[i%2], i)
		if i%3 == 0 {
			text = fmt.Appendf(text, `,"expected":{"label":%d}`, i%7)
		}
		if i%5 == 0 {
			text = append(text, `,"tags":["smoke","hard"]`...)
		}
		if i%50 == 49 && i < 200 {
			text = append(text, `,"case_group":"safety"`...)
		}
		if i%11 == 0 {
			text = append(text, `,"metadata":{"w":1E-7},"extra":true`...)
		}
		text = append(text, "}\n"...)
	}
	return text
}

// Prepare validates a native dataset for an Env's owner. The test's end closes it.
func (e *Env) Prepare(text []byte, limits ref.Limits) *ingest.Prepared {
	e.t.Helper()
	source, err := input.OpenDataset("-", input.Options{Stdin: bytes.NewReader(text)})
	e.must(err)
	defer func() { _ = source.Close() }()
	owner, err := e.OpenStorage().Default()
	e.must(err)
	prepared, err := ingest.Prepare(e.t.Context(), source, owner, limits)
	e.must(err)
	e.t.Cleanup(prepared.Close)
	return prepared
}

// Upload publishes a native dataset, under id unless that is uuid.Nil.
func (e *Env) Upload(text []byte, limits ref.Limits, id uuid.UUID) catalog.Entry {
	e.t.Helper()
	c := e.OpenCatalog()
	defer func() { _ = c.Close() }()
	upload, err := e.Prepare(text, limits).Upload(e.t.Context(), ingest.Target{
		Catalog: c, Storage: e.OpenStorage(), Alias: Alias, ID: uuid.NullUUID{UUID: id, Valid: id != uuid.Nil},
	})
	e.must(err)
	return upload.Entry
}
