package planformat

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// fixture is a valid plan in memory, with one object of each kind.
type fixture struct {
	layout        Layout
	limits        ref.Limits
	configuration *Configuration
	manifest      *Manifest
	objects       map[ref.Schema][]byte
}

var schemas = []ref.Schema{ref.RunChunks, ref.GateCounts, ref.RunConfiguration, ref.RunPlanManifest}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	text, unread := os.ReadFile("../../testdata/rule/profile.json")
	p, err := profile.Read(bytes.NewReader(text), "profile.json")
	if err = errors.Join(unread, err); err != nil {
		t.Fatal(err)
	}
	f := &fixture{
		layout: Layout{uuid.MustParse("00000000-0000-4000-b000-00000000000a"), 150, 100}, limits: ref.DefaultLimits(),
		configuration: &Configuration{p, dataset.Identity{CaseCount: 150}, 100, 300}, objects: map[ref.Schema][]byte{},
	}
	put := func(slot datasetformat.Slot, schema ref.Schema, data []byte) (ref.Ref, error) {
		f.objects[schema] = data
		return f.layout.Home("cases").Ref(slot, schema, ref.Sum(data), len(data)), nil
	}
	m := &Manifest{Run: f.layout.Run, Hashes: HashesOf(p), ChunkCount: 2}
	m.Dataset, _ = put(datasetformat.Slot{Kind: datasetformat.KindManifest}, ref.DatasetManifest, []byte("{}"))
	m.Configuration, _ = put(datasetformat.Slot{Kind: KindConfiguration}, ref.RunConfiguration, f.configuration.Encode())
	m.Chunks, _ = PutChunks(f.layout, f.limits, func() (ref.Digest, error) { return ref.Sum(nil), nil }, put)
	for i, totals := range f.layout.Totals() {
		chain, _ := PutGateChain(i, p.Scorecard.Gates, []int64{0, 50, 7, 8}, f.limits, put)
		m.Shards = append(m.Shards, Shard{totals, chain})
	}
	m.ref, _ = put(datasetformat.Slot{Kind: datasetformat.KindManifest}, ref.RunPlanManifest, m.Encode())
	f.manifest = m
	return f
}

// accept decodes and validates data in place of the fixture's object of that schema, and encodes it again.
func (f *fixture) accept(schema ref.Schema, data []byte) ([]byte, error) {
	object := ref.Describe("cases", schema, data, ref.Digest.String)
	switch schema {
	case ref.RunChunks:
		page, err := DecodeChunkPage(object)
		if err != nil {
			return nil, err
		}
		return canon.MustMarshal(page), page.Validate(f.layout, datasetformat.Entry{End: 2}, f.limits)
	case ref.GateCounts:
		gates, reads, again := f.configuration.Profile.Scorecard.Gates, 0, []byte(nil)
		counts, err := f.manifest.GateCounts(f.manifest.Shards[1], gates, f.limits, func(ref.Ref) (*ref.Verified, error) {
			reads++
			if reads > 1 {
				return nil, fault.Corrupt
			}
			return object, nil
		})
		if err != nil {
			return nil, err
		}
		_, err = PutGateChain(1, gates, counts, f.limits, func(_ datasetformat.Slot, _ ref.Schema, page []byte) (ref.Ref, error) {
			again = page
			return ref.Ref{}, nil
		})
		return again, err
	case ref.RunConfiguration:
		c, err := DecodeConfiguration(object)
		if err != nil {
			return nil, err
		}
		return c.Encode(), f.manifest.Agree(f.layout, f.manifest.Hashes, c, f.configuration.Dataset)
	}
	m, err := DecodeManifest(object)
	if err != nil {
		return nil, err
	}
	return m.Encode(), errors.Join(m.Validate(f.layout, f.limits), m.Agree(f.layout, f.manifest.Hashes, f.configuration, f.configuration.Dataset))
}

func TestObjectsThatBreakTheFormatAreRefused(t *testing.T) {
	f := newFixture(t)
	for schema, edits := range map[ref.Schema][][2]string{
		ref.RunChunks: {
			{`"chunk_index_end":2`, `"chunk_index_end":3`}, {`"ordinal_end":150`, `"ordinal_end":149`}, {`"run_shard":1`, `"run_shard":0`},
			{`00000a"`, `00000b"`}, {`00000a"`, `00000A"`}, {`"default"`, `"other"`}, {`"af13`, `"AF13`}, {`"chunk_index":0`, `"chunk_index":0.0`},
			{`,"run_id"`, `, "run_id"`}, {`"schema"`, `"s":1,"schema"`}, {`/v1`, `/v2`},
		},
		ref.GateCounts: {
			{`:50`, `:51`}, {`:0`, `:-1`}, {`"correct"`, `"correct2"`}, {`"run_shard":1`, `"run_shard":0`},
			{`,{"gate_id":"quality","planned_count":8}`, ``}, {`"next":null,`, ``},
		},
		ref.RunConfiguration: {
			{`"chunk_size":100`, `"chunk_size":99`}, {`"min_mean_score":0.6`, `"min_mean_score":0.5`}, {`"rule/1.0.0"`, `"rule/2"`},
			{`"unique_evaluator_ref_count":6`, `"unique_evaluator_ref_count":5`}, {`"name":"demo"`, `"name":"x"`}, {`"profile":{`, `"profile":{"a":1,`},
		},
		ref.RunPlanManifest: {
			{`"chunk_count":2`, `"chunk_count":3`}, {`"case_count":50`, `"case_count":51`}, {`"profile_hash":"8`, `"profile_hash":"9`},
			{`"planned_chunk_hash":"`, `"planned_chunk_hash":"0`}, {`"storage_alias":"cases"`, `"storage_alias":"other"`},
			{`"range_end":2`, `"range_end":1`}, {`"level":0`, `"level":8`}, {`vigilo/run-configuration/v1`, `vigilo/run-chunks/v1`},
		},
	} {
		if _, err := f.accept(schema, f.objects[schema]); err != nil {
			t.Errorf("the sound %s: %v", schema, err)
		}
		for _, edit := range edits {
			if _, err := f.accept(schema, []byte(strings.Replace(string(f.objects[schema]), edit[0], edit[1], 1))); !errors.Is(err, fault.Corrupt) {
				t.Errorf("%s with %s for %s: got %v", schema, edit[1], edit[0], err)
			}
		}
	}
}

// Whatever is accepted encodes to the same bytes again.
func FuzzObjects(f *testing.F) {
	fix := newFixture(f)
	for i, schema := range schemas {
		f.Add(uint8(i), fix.objects[schema])
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		again, err := fix.accept(schemas[int(kind)%len(schemas)], data)
		if err == nil && !bytes.Equal(again, data) || err != nil && !errors.Is(err, fault.Corrupt) {
			t.Errorf("%s\ngave %s, %v", data, again, err)
		}
	})
}
