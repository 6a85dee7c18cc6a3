package convert

import (
	"context"
	"errors"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// openNative opens a file for which no mapping was given. If it needs one, the error
// lists its columns and the likely flags: meaning is suggested, never guessed.
func openNative(ctx context.Context, paths []string, o Options) (*pipeline.Source, error) {
	f, err := input.Open(paths[0], o.Read)
	if err != nil {
		return nil, err
	}
	s, err := readNative(ctx, f, o)
	if err == nil {
		err = checkNative(paths, o)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return s, nil
}

func readNative(ctx context.Context, f *input.File, o Options) (*pipeline.Source, error) {
	format := f.Format(dataset.CasesKey)
	mayBeNative := format == input.JSONL || format == input.JSON || format == input.YAML
	if !mayBeNative || o.Records != "" || o.Sheet != "" || len(o.Unnest)+len(o.Columns) > 0 {
		t, err := readTable(ctx, f, o, nil)
		if err != nil {
			return nil, err
		}
		if t.columns != nil {
			return nil, o.needsInput(f.Name, nil, t.columns, t.headerless)
		}
		return nil, o.needsInputOf(f.Name, input.First(t), false)
	}
	s, err := f.Dataset()
	shape, ok := errors.AsType[*input.ShapeError](err)
	if !ok || shape.Sample.Kind() != canon.Object || shape.Sample.Get("dataset_id") != nil || shape.Sample.Get("task_type") != nil && shape.Sample.Get("input") != nil {
		return s, err
	}
	return nil, o.needsInputOf(f.Name, shape.Sample, shape.Document)
}

func checkNative(paths []string, o Options) error {
	m := o.Mapping
	switch {
	case len(paths) > 1:
		return fault.Usage.Errorf("a native dataset is one file, but %d were given", len(paths))
	case len(m.Expected)+len(m.Context)+len(m.Tags)+len(m.JSON) > 0, m.FileTag, m.ID+m.Group+m.TagsSeparator+m.TaskType+o.Name+o.Label != "":
		return fault.Usage.Errorf("a native dataset says what it is itself, and takes no mapping, --name or --label").
			WithHint("leave those flags out; its fields name and dataset_version are its name and label")
	}
	return nil
}
