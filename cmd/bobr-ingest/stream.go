package main

import (
	"context"
	"errors"
	"os"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/input/convert"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// openStream opens the file that operand names or, if there is none, that dataset of the
// catalog. The caller must call done.
func openStream(call *tool.Call, operand string, options convert.Options) (_ pipeline.Stream, done func(), err error) {
	if info, err := os.Stat(operand); operand != "-" && (err != nil || info.IsDir()) {
		return openStored(call, operand)
	}
	source, err := openFiles(call, []string{operand}, options)
	if err != nil {
		return pipeline.Stream{}, nil, err
	}
	return source.Stream(), func() { _ = source.Close() }, nil
}

func openStored(call *tool.Call, name string) (stream pipeline.Stream, done func(), err error) {
	s, err := site.Open(call, site.Reader)
	if err != nil {
		return stream, nil, err
	}
	d, err := openDataset(call, s, name)
	if err == nil {
		stream.Fields, err = d.Fields(call.Ctx)
	} else if errors.Is(err, fault.Missing) {
		err = fault.Missing.Errorf("%q is not a file, and %w", name, err)
	}
	if err != nil {
		s.Close()
		return stream, nil, err
	}
	stream.Each = func(ctx context.Context, visit func(*dataset.Block) error) error {
		return d.ScanAll(ctx, "read "+name, stream.Fields, func(batch *datasetformat.Batch) error { return visit(&batch.Block) })
	}
	return stream, s.Close, nil
}
