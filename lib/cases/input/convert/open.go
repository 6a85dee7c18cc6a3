package convert

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Open opens the files, in order, as one dataset; "-" is standard input.
func Open(ctx context.Context, paths []string, o Options) (*pipeline.Source, error) {
	if len(o.Input) == 0 {
		return openNative(ctx, paths, o)
	}
	p, err := newPlan(o.Mapping, paths)
	if err != nil {
		return nil, err
	}
	_, named := input.SplitName(paths[0])
	p.mayBeDocument = o.Records == "" && len(o.Unnest) == 0 && o.Read.Format != input.JSONL && named != input.JSONL
	name := cmp.Or(o.Name, defaultName(paths))
	if name == "" {
		return nil, fault.Usage.Errorf("the files' names have nothing in common to call the dataset by").WithHint("give --name NAME")
	}
	o.Read.Shard = len(paths) > 1
	records := &files{
		paths: paths,
		open:  func(path string) (table, error) { return p.openTable(ctx, path, o) },
		warn:  func(format string, args ...any) { observe.Warnf(ctx, format, args...) },
	}
	kept, err := records.start(o.Records != "")
	var fields dataset.Fields
	if err == nil {
		fields, err = NamedFields(kept, name, o.Label)
	}
	if err != nil {
		_ = records.Close()
		return nil, err
	}
	s := records.tables[0].file.Source(fields, records, records)
	if len(paths) > 1 {
		s.Label, s.Size = fmt.Sprintf("%s and %d more", s.Label, len(paths)-1), 0
	}
	s.NewConverter = func() dataset.Converter { return (&mapper{plan: p, ids: NewIDs(s.Fields.ID)}).convert }
	s.Finish = func() error { return p.finish(ctx, s.Label) }
	return s, nil
}

func (p *plan) openTable(ctx context.Context, path string, o Options) (table, error) {
	f, err := input.Open(path, o.Read)
	if err != nil {
		return table{}, err
	}
	t, err := readTable(ctx, f, o, p.wanted())
	if err == nil && t.columns != nil {
		if unknown := p.checkColumns(f.Name, t.columns); unknown != nil {
			unknown.Hint = cmp.Or(unknown.Hint, t.hint)
			err = unknown
		}
	}
	if err != nil {
		_ = f.Close()
	}
	return t, err
}

// defaultName is the file's name without extensions, or what the names of shards start with.
func defaultName(paths []string) string {
	if paths[0] == "-" && len(paths) == 1 {
		return "stdin"
	}
	first, _ := input.SplitName(paths[0])
	common := first
	for _, path := range paths[1:] {
		for stem, _ := input.SplitName(path); !strings.HasPrefix(stem, common); {
			common = common[:len(common)-1]
		}
	}
	if common == first {
		return first
	}
	return strings.ToValidUTF8(strings.TrimRight(strings.TrimRight(common, "0123456789"), "-_. "), "")
}

// NamedFields returns the fields of a dataset with this name, whose id follows from it, and
// this label unless that is empty. Of the kept fields, one whose name is taken gains the prefix source_.
func NamedFields(kept canon.Value, name, label string) (dataset.Fields, error) {
	preimage, err := canon.Marshal(map[string]string{"name": name})
	if err != nil {
		return dataset.Fields{}, fault.Usage.Errorf("the dataset's name is not UTF-8").WithHint("give --name NAME")
	}
	fields := map[string]any{"name": name, "dataset_id": dataset.DeriveUUID(preimage)}
	if label != "" {
		fields["dataset_version"] = label
	}
	for member, value := range kept.Members() {
		key := string(member)
		for taken := key == "name" || key == "dataset_id" || key == "dataset_version" || key == "cases"; taken; taken = kept.Get(key) != nil {
			key = "source_" + key
		}
		fields[key] = value
	}
	text, err := canon.Marshal(fields)
	if err != nil {
		return dataset.Fields{}, err
	}
	return dataset.ParseFields(text)
}
