package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// openNative opens a file for which no mapping was given. If it needs one, the error
// lists its columns and a likely command: meaning is suggested, never guessed.
func openNative(ctx context.Context, paths []string, o Options) (*dataset.Source, error) {
	f, err := input.Open(paths[0], o.Read)
	if err != nil {
		return nil, err
	}
	s, err := readNative(ctx, f, paths, o)
	if err == nil {
		err = checkNative(paths, o)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return s, nil
}

func readNative(ctx context.Context, f *input.File, paths []string, o Options) (*dataset.Source, error) {
	if format := f.Format("cases"); o.Records != "" || format == input.CSV || format == input.TSV || format == input.Parquet {
		t, err := readTable(ctx, f, o, nil)
		if err != nil {
			return nil, err
		}
		if t.columns == nil {
			t.columns = input.MemberNames(input.First(t))
		}
		return nil, needsInput(f.Name, paths, o.Records, t.columns)
	}
	s, err := dataset.FromFile(f, o.Read)
	shape, ok := errors.AsType[*input.ShapeError](err)
	if !ok || shape.Sample.Kind() != canon.Object || shape.Sample.Get("dataset_id") != nil || shape.Sample.Get("task_type") != nil && shape.Sample.Get("input") != nil {
		return s, err
	}
	if lists := input.Lists(shape.Sample); len(lists) > 0 && shape.Document {
		return nil, needsInput(f.Name, paths, lists[0], input.MemberNames(child(shape.Sample.Get(lists[0]), "0")))
	}
	return nil, needsInput(f.Name, paths, "", input.MemberNames(shape.Sample))
}

func checkNative(paths []string, o Options) error {
	m := o.Mapping
	switch {
	case len(paths) > 1:
		return fault.Usage.Errorf("a native dataset is one file, but %d were given", len(paths))
	case len(m.Expected)+len(m.Context)+len(m.Tags)+len(m.JSON) > 0, m.ID+m.Group+m.TagsSeparator+m.TaskType+o.Name+o.Label != "":
		return fault.Usage.Errorf("a native dataset says what it is itself, and takes no mapping, --name or --label").
			WithHint("leave those flags out; its fields name and dataset_version are its name and label")
	}
	return nil
}

func needsInput(file string, paths []string, records string, columns []string) error {
	err := fault.Invalid.Errorf("%s is not a native dataset, so --input must say which column is the input", file)
	if len(columns) == 0 {
		return err
	}
	words := slices.Clone(paths[:min(len(paths), 3)])
	if records != "" {
		words = append(words, "--records", records)
	}
	in := likeliest(columns, "input", "question", "prompt", "problem", "query", "instruction", "text", "sentence", "vars")
	if in == "" {
		in = columns[0]
	}
	words = append(words, "--input", in)
	if out := likeliest(columns, "expected", "answer", "target", "output", "label", "solution", "reference", "response"); out != "" && out != in {
		words = append(words, "--expected", out)
	}
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return fault.Invalid.Errorf("%w; the columns are %s", err, input.Names(columns)).WithHint("try: bobr-ingest %s", strings.Join(words, " "))
}

// likeliest returns the column that is, or else contains, the earliest of the words.
func likeliest(columns []string, words ...string) string {
	for _, matches := range []func(name, word string) bool{strings.EqualFold, strings.Contains} {
		for _, word := range words {
			if i := slices.IndexFunc(columns, func(name string) bool { return matches(strings.ToLower(name), word) }); i >= 0 {
				return columns[i]
			}
		}
	}
	return ""
}

func shellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(word, "'", `'\''`))
}
