package main

import (
	"context"

	"github.com/klauspost/compress/zstd"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		reader, _ := zstd.NewReader(nil)
		reader.Read(nil)
	})
}
