package datasetformat_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

// secret is in every case, and must be in no error.
const secret = "s3cr3t"

var (
	home      = datasetformat.Home{Alias: "cases", Prefix: "uploads/u"}
	datasetID = uuid.MustParse("00000000-0000-4000-8000-00000000000a")
)

func verified(schema ref.Schema, data []byte) *ref.Verified {
	return ref.Describe(home.Alias, schema, data, func(ref.Digest) string { return "key" })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type encodedBatch struct {
	datasetformat.Range
	data []byte
}

// encodeBatches packs cases whose inputs have these lengths.
func encodeBatches(limits ref.BatchLimits, lengths ...int) (batches []encodedBatch, err error) {
	var block dataset.Block
	for i, length := range lengths {
		must(0, block.Add(fmt.Appendf(nil, `{"id":"%032x","task_type":"t","input":"%s%s"}`, i, secret, strings.Repeat("x", length))))
	}
	block.Hash()
	batcher := datasetformat.NewBatcher(datasetID, limits, func(r datasetformat.Range, data []byte) error {
		batches = append(batches, encodedBatch{r, bytes.Clone(data)})
		return nil
	})
	for i := range block.Cases {
		if err := batcher.Add(&block.Cases[i]); err != nil {
			return nil, err
		}
	}
	err = batcher.Flush()
	return batches, err
}

// rejects requires that accept passes good, and refuses it as corrupt after each replacement.
func rejects(t *testing.T, good []byte, accept func([]byte) error, replacements ...[2]string) {
	t.Helper()
	if err := accept(good); err != nil {
		t.Fatal(err)
	}
	for _, r := range replacements {
		if !bytes.Contains(good, []byte(r[0])) {
			t.Fatalf("%s does not occur in %s", r[0], good)
		}
		err := accept(bytes.Replace(good, []byte(r[0]), []byte(r[1]), 1))
		if fault.KindOf(err) != fault.Corrupt || strings.Contains(err.Error(), secret) {
			t.Errorf("with %q for %q: %v", r[1], r[0], err)
		}
	}
}

func TestBatchingIsGreedyAndWithinLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := ref.BatchLimits{MaxCases: rapid.IntRange(1, 12).Draw(t, "cases"), MaxBytes: rapid.Int64Range(450, 2500).Draw(t, "bytes")}
		lengths := rapid.SliceOfN(rapid.IntRange(0, 100), 1, 120).Draw(t, "lengths")
		batches, next := must(encodeBatches(limits, lengths...)), 0
		for i, b := range batches {
			if err := new(datasetformat.Batch).Load(verified(ref.CaseBatch, b.data), b.Range, datasetID, limits); err != nil || b.Start != next {
				t.Fatalf("batch %v after %d: %v", b.Range, next, err)
			}
			next = b.End
			if i+1 < len(batches) && b.Len() < limits.MaxCases {
				record := slices.Collect(bytes.Lines(batches[i+1].data))[1]
				if grown := len(b.data) + len(record) + len(fmt.Sprint(b.End+1)) - len(fmt.Sprint(b.End)); int64(grown) <= limits.MaxBytes {
					t.Fatalf("batch %v had room for one more", b.Range)
				}
			}
		}
		if next != len(lengths) {
			t.Fatalf("the batches end at %d", next)
		}
	})
}

func TestCaseFitsABatchOfExactlyItsSize(t *testing.T) {
	limits := ref.DefaultLimits().Batch
	limits.MaxBytes = int64(len(must(encodeBatches(limits, 50))[0].data))
	must(encodeBatches(limits, 50))
	if _, err := encodeBatches(limits, 50, 51); !errors.Is(err, fault.Invalid) {
		t.Fatalf("one byte more gave %v", err)
	}
}

func loadBatch(data []byte) (*datasetformat.Batch, error) {
	batch := new(datasetformat.Batch)
	return batch, batch.Load(verified(ref.CaseBatch, data), datasetformat.Range{End: 2}, datasetID, ref.DefaultLimits().Batch)
}

func TestBadBatchesGiveNoCase(t *testing.T) {
	good := must(encodeBatches(ref.DefaultLimits().Batch, 0, 0))[0].data
	last := string(slices.Collect(bytes.Lines(good))[2])
	rejects(t, good, func(data []byte) error {
		batch, err := loadBatch(data)
		if err != nil && len(batch.Cases) > 0 {
			t.Errorf("%d cases survive %v", len(batch.Cases), err)
		}
		return err
	}, [][2]string{
		{`{"dataset_id"`, "\ufeff" + `{"dataset_id"`}, {`00a"`, `00b"`}, {`00a"`, `00A"`}, {`"ordinal_end":2`, `"ordinal_end":3`}, {"batch/v1", "batch/v2"},
		{last, ""}, {last, last + last}, {last, last + "\n"}, {last, strings.TrimSuffix(last, "\n")}, {"}}\n", "}}\r\n"},
		{`"case_ordinal":1`, `"case_ordinal":0`}, {`"case_ordinal":1`, `"case_ordinal":1.0`}, {`"source":{`, `"source": {`},
		{secret, secret + "!"}, {`"t"}}`, `"t"},"z":1}`}, {`"t"}`, `"\u0074"}`}, {`"t"}`, `" "}`}, {`01","input"`, `00","input"`},
	}...)
}

func FuzzBatch(f *testing.F) {
	f.Add(must(encodeBatches(ref.DefaultLimits().Batch, 0, 3))[0].data)
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := loadBatch(data)
		if err != nil {
			return
		}
		var again []byte
		batcher := datasetformat.NewBatcher(datasetID, ref.DefaultLimits().Batch, func(_ datasetformat.Range, data []byte) error { again = data; return nil })
		for i := range batch.Cases {
			must(0, batcher.Add(&batch.Cases[i]))
		}
		must(0, batcher.Flush())
		if !bytes.Equal(again, data) {
			t.Fatalf("accepted %q, which encodes as %q", data, again)
		}
	})
}

// buildIndex lists leaves of ten ordinals each, and returns the pages by key.
func buildIndex(kind datasetformat.IndexKind, leaf ref.Schema, limits ref.Limits, leaves int) (root datasetformat.Descriptor, pages map[string][]byte, err error) {
	pages = map[string][]byte{}
	builder := datasetformat.NewIndexBuilder(kind, limits, func(slot datasetformat.Slot, schema ref.Schema, data []byte) (ref.Ref, error) {
		reference := home.Ref(slot, schema, ref.Sum(data), len(data))
		pages[reference.Key] = data
		return reference, nil
	})
	for i := range leaves {
		slot := datasetformat.Slot{Kind: "leaf", Range: datasetformat.Range{Start: 10 * i, End: 10*i + 10}}
		if err := builder.Add(slot.Range, home.Ref(slot, leaf, ref.Digest{}, 100)); err != nil {
			return root, nil, err
		}
	}
	root, err = builder.Finish()
	return root, pages, err
}

func TestIndexListsItsLeavesUnderOneRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := ref.DefaultLimits()
		limits.PageEntries, limits.PageBytes = rapid.IntRange(2, 9).Draw(t, "entries"), rapid.Int64Range(1000, 3000).Draw(t, "bytes")
		count := rapid.IntRange(1, 100).Draw(t, "leaves")
		root, pages, err := buildIndex(datasetformat.RunChunks, ref.RunChunks, limits, count)
		must(0, err)
		var leaves func(datasetformat.Descriptor) int
		leaves = func(from datasetformat.Descriptor) (n int) {
			page := must(datasetformat.DecodeIndexPage(must(ref.Verify(from.Object, pages[from.Object.Key]))))
			must(0, page.Validate(datasetformat.RunChunks, from, limits))
			delete(pages, from.Object.Key)
			if from.Level == 0 {
				return len(page.Entries)
			}
			if from == root && len(page.Entries) == 1 {
				t.Fatal("the root has a needless level")
			}
			for _, entry := range page.Entries {
				n += leaves(datasetformat.Descriptor{Level: from.Level - 1, Entry: entry})
			}
			return n
		}
		must(0, root.Check(root.Object, 10*count, limits))
		if leaves(root) != count || len(pages) > 0 {
			t.Fatalf("%d pages are not reached", len(pages))
		}
	})
}

func TestIndexUsesExactlyItsHeight(t *testing.T) {
	limits := ref.DefaultLimits()
	limits.PageEntries, limits.IndexHeight = 2, 3
	if root, _, err := buildIndex(datasetformat.DatasetBatches, ref.CaseBatch, limits, 8); err != nil || root.Level != 2 {
		t.Errorf("eight leaves gave %+v, %v", root, err)
	}
	if _, _, err := buildIndex(datasetformat.DatasetBatches, ref.CaseBatch, limits, 9); !errors.Is(err, fault.Invalid) {
		t.Errorf("nine leaves gave %v", err)
	}
}

func onePage() []byte {
	root, pages, err := buildIndex(datasetformat.DatasetBatches, ref.CaseBatch, ref.DefaultLimits(), 2)
	return must(pages[root.Object.Key], err)
}

func loadPage(data []byte) error {
	object := verified(ref.OrdinalIndex, data)
	page, err := datasetformat.DecodeIndexPage(object)
	if err != nil {
		return err
	}
	return page.Validate(datasetformat.DatasetBatches, datasetformat.Descriptor{Entry: datasetformat.Entry{Object: object.Ref(), End: 20}}, ref.DefaultLimits())
}

func TestBadIndexPages(t *testing.T) {
	rejects(t, onePage(), loadPage, [][2]string{
		{`"entries"`, `"Entries"`}, {`{"entries"`, `{"a":1,"entries"`}, {`index/v1"}`, "index/v1\"}\n"}, {"index/v1", "index/v2"},
		{`"level":0`, `"level":1`}, {`"level":0`, `"level":0.0`}, {`"level":0,`, ""}, {"dataset-batches", "run-chunks"},
		{`"range_start":10`, `"range_start":11`}, {`"range_start":10`, `"range_start":9`}, {`"range_end":20`, `"range_end":21`},
		{`"range_end":20,"range_start":0`, `"range_end":30,"range_start":0`}, {`"cases"`, `"other"`}, {"case-batch", "run-chunks"},
		{`"byte_count":100`, `"byte_count":9000000`}, {`"revision":null,`, ""}, {"uploads/u", "uploads/.."},
	}...)
}

// fuzzCanonical requires that whatever load accepts is canonical JSON.
func fuzzCanonical(f *testing.F, seed []byte, load func([]byte) error) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := load(data); err != nil {
			if fault.KindOf(err) != fault.Corrupt {
				t.Fatalf("%q: %v is not corrupt", data, err)
			}
		} else if parsed, err := canon.Parse(data); err != nil || !bytes.Equal(parsed, data) {
			t.Fatalf("accepted %q: %v", data, err)
		}
	})
}

func FuzzIndexPage(f *testing.F) { fuzzCanonical(f, onePage(), loadPage) }

func oneManifest() []byte {
	index := datasetformat.Entry{Object: verified(ref.OrdinalIndex, onePage()).Ref(), End: 20}
	return (&datasetformat.Manifest{
		Identity: dataset.Identity{DatasetID: datasetID, CaseCount: 20}, BatchLimits: ref.DefaultLimits().Batch,
		SourceFields: verified(ref.SourceFields, []byte("{}")).Ref(), Batches: datasetformat.Descriptor{Entry: index},
	}).Encode()
}

func loadManifest(data []byte) error {
	object := verified(ref.DatasetManifest, data)
	manifest, err := datasetformat.DecodeManifest(object)
	if err != nil {
		return err
	}
	return manifest.Validate(object.Ref(), ref.DefaultLimits())
}

func TestBadManifests(t *testing.T) {
	rejects(t, oneManifest(), loadManifest, [][2]string{
		{`"case_count":20`, `"case_count":21`}, {`"case_count":20`, `"case_count":20.0`}, {`"dataset_version":null,`, ""},
		{`{"batch_limits"`, `{"a":1,"batch_limits"`}, {`{"batch_limits"`, `{ "batch_limits"`}, {`00a"`, `00A"`},
		{`"max_cases":100`, `"max_cases":101`}, {`"max_cases":100`, `"max_cases":0`}, {`"level":0`, `"level":8`}, {`"level":0`, `"level":-1`},
		{"dataset-json/v1", "dataset-json/v2"}, {"manifest/v1", "manifest/v2"}, {"dataset-source-fields", "run-configuration"}, {`"cases"`, `"other"`},
	}...)
}

func FuzzManifest(f *testing.F) { fuzzCanonical(f, oneManifest(), loadManifest) }

func TestBadSourceFields(t *testing.T) {
	fields := must(dataset.ParseFields(canon.Value(`{"dataset_id":"` + datasetID.String() + `"}`)))
	rejects(t, datasetformat.EncodeFields(fields), func(data []byte) error {
		_, err := datasetformat.DecodeFields(verified(ref.SourceFields, data))
		return err
	}, [][2]string{{"true", "false"}, {`{"dataset_id"`, `{"cases":[],"dataset_id"`}, {"dataset_id", "dataset_ie"}, {`"fields":`, `"fields": `}}...)
}
