package ingest

import (
	"context"

	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/stored"
)

// emitBytes keeps a large batch from being copied whole.
const emitBytes = 256 << 10

// Cat gives emit the dataset as native JSONL, some whole lines at a time.
func Cat(ctx context.Context, d *stored.Dataset, emit func(lines []byte) error) error {
	fields, err := d.Fields(ctx)
	if err != nil {
		return err
	}
	// The header waits for the first batch, so that damage there prints nothing.
	return d.ScanAll(ctx, "read", fields, caseLines(fields.AppendHeader(nil), d.All(), emit))
}

// CatRange gives emit the cases within a range, without a header. It reads only the batches that hold them.
func CatRange(ctx context.Context, d *stored.Dataset, within datasetformat.Range, emit func(lines []byte) error) error {
	return d.Scan(ctx, within, caseLines(nil, within, emit))
}

func caseLines(lines []byte, within datasetformat.Range, emit func([]byte) error) func(*datasetformat.Batch) error {
	return func(batch *datasetformat.Batch) error {
		_, cases := batch.Within(within)
		for i := range cases {
			lines = append(append(lines, cases[i].Source...), '\n')
			if len(lines) >= emitBytes || i == len(cases)-1 {
				if err := emit(lines); err != nil {
					return err
				}
				lines = lines[:0]
			}
		}
		return nil
	}
}
