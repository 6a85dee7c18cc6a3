package blob_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/canon"
)

// The digest is BLAKE3's published one for "abc".
const refJSON = `{"byte_count":3,"digest":"6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85",` +
	`"hash_scheme":"blake3-256","key":"a/<\"ż\">","revision":null,"schema":"vigilo/dataset-manifest/v1","storage_alias":"cases"}`

func TestRefIsWrittenCanonicallyAndReadBack(t *testing.T) {
	reference := ref.Describe("cases", ref.DatasetManifest, []byte("abc"), func(ref.Digest) string { return `a/<"ż">` }).Ref()
	if got := string(reference.AppendJSON(nil)); got != refJSON {
		t.Errorf("got %s", got)
	}
	for _, reference.Revision = range []string{"", `v\1`} {
		var back ref.Ref
		check(t, json.Unmarshal(reference.AppendJSON(nil), &back))
		if back != reference {
			t.Errorf("got %#v", back)
		}
	}
}

func TestMalformedRefsAreRefusedWithoutTheirValues(t *testing.T) {
	for _, edit := range [][2]string{
		{`"revision":null,`, ``}, {`null`, `""`}, {`null`, `"s3cret\n"`}, {`null`, `1`}, {`null`, `null,"extra":1`},
		{`null`, `null,"revision":null`}, {`null`, `"` + strings.Repeat("v", 1025) + `"`},
		{`:3,`, `:3.0,`}, {`:3,`, `:0,`}, {`:3,`, `:-1,`}, {`:3,`, `:"3",`}, {`:3,`, `:1048577,`}, {`:3,`, `:18446744073709551619,`},
		{`6437b3`, `6437B3`}, {`6437b3`, `6437b`}, {`6437b3`, `s3cret`}, {`blake3-256`, `s3cret`},
		{`manifest/v1`, `s3cret`}, {`"cases"`, `"s3cret/x"`}, {`"cases"`, `""`}, {`"cases"`, `null`}, {`"key"`, `"Key"`},
		{`"a/`, `"https://s3cret/`}, {`"a/`, `"/s3cret`}, {`"a/`, `"s3cret/../`}, {`"a/`, `"s3cret\u009f`},
	} {
		t.Run(fmt.Sprintf("%.30s", edit[1]), func(t *testing.T) {
			wantOutcome(t, new(ref.Ref).UnmarshalJSON([]byte(strings.Replace(refJSON, edit[0], edit[1], 1))), "invalid")
		})
	}
}

func TestVerifyChecksLengthAndDigestAndPrintsNoContent(t *testing.T) {
	object := batch("k", 50)
	for _, data := range [][]byte{nil, object.Bytes()[1:], append(object.Bytes()[:49:49], '!')} {
		_, err := ref.Verify(object.Ref(), data)
		wantOutcome(t, err, "corrupt")
	}
	verified, err := ref.Verify(object.Ref(), object.Bytes())
	check(t, err)
	if got := fmt.Sprintf("%v|%s|%#v|%x", verified, verified, *verified, verified); got != strings.Repeat("|cases:k (50 bytes)", 4)[1:] {
		t.Errorf("printed as %s", got)
	}
}

func TestLimits(t *testing.T) {
	const want = `{"batch":{"max_bytes":8388608,"max_cases":100},"index_height":8,"page_bytes":1048576,"page_entries":256,` +
		`"resident_batch_bytes":33554432,"resident_batches":4,"root_bytes":262144,"source_bytes":8388608,"staging_spool_bytes":268435456}`
	if got := string(canon.MustMarshal(limits)); got != want {
		t.Errorf("the defaults are %s", got)
	}
	check(t, limits.Check())
	for name, change := range map[string]func(*ref.Limits){
		"batch.max_cases":      func(l *ref.Limits) { l.Batch.MaxCases = 65537 },
		"batch.max_bytes":      func(l *ref.Limits) { l.Batch.MaxBytes = 255 },
		"page_entries":         func(l *ref.Limits) { l.PageEntries = 0 },
		"page_bytes":           func(l *ref.Limits) { l.PageBytes = 8<<20 + 1 },
		"root_bytes":           func(l *ref.Limits) { l.RootBytes = 1<<20 + 1 },
		"source_bytes":         func(l *ref.Limits) { l.SourceBytes = -1 },
		"index_height":         func(l *ref.Limits) { l.IndexHeight = 9 },
		"resident_batches":     func(l *ref.Limits) { l.ResidentBatches = 17 },
		"resident_batch_bytes": func(l *ref.Limits) { l.ResidentBatchBytes-- },
		"staging_spool_bytes":  func(l *ref.Limits) { l.StagingSpoolBytes = l.Batch.MaxBytes - 1 },
	} {
		changed := limits
		change(&changed)
		if err := changed.Check(); err == nil || !strings.HasPrefix(err.Error(), name+" is") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoBudgetIsUnlimited(t *testing.T) {
	for _, change := range []func(*blob.Options){
		func(o *blob.Options) { o.Concurrency = 0 },
		func(o *blob.Options) { o.Concurrency = 257 },
		func(o *blob.Options) { o.Requests = 1 },
		func(o *blob.Options) { o.Requests = 33 },
		func(o *blob.Options) { o.SpoolBytes = 0 },
		func(o *blob.Options) { o.Timeout = 601 * time.Second },
		func(o *blob.Options) { o.Stall = 0 },
	} {
		options := blob.DefaultOptions(nil, t.TempDir())
		change(&options)
		_, err := blob.Open(options)
		wantOutcome(t, err, "invalid")
	}
}
