package main

import (
	"context"

	"github.com/parquet-go/parquet-go"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		file, _ := parquet.OpenFile(nil, 0)
		file.RowGroups()[0].ColumnChunks()[0].Pages().ReadPage()
	})
}
