package blob_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

// Lost replies are read back, throttling is retried, and damage is never accepted.
func TestCreateOutcomes(t *testing.T) {
	const size = 300_000 // more than one buffer
	same := batch("k", size).Bytes()
	other := append(slices.Clone(same[:size-1]), '!')
	cases := []struct {
		name              string
		before            []byte
		allowance         int
		faults            faults
		outcome, requests string
	}{
		{"new", nil, 3, nil, "ok", "PUT GET"},
		{"replay", same, 3, nil, "ok", "PUT GET"},
		{"other bytes", other, 3, nil, "conflict", "PUT GET"},
		{"other length", []byte("x"), 3, nil, "conflict", "PUT GET"},
		{"failed PUT", nil, 3, faults{faulty.Fail}, "ok", "PUT PUT GET"},
		{"throttled PUT", nil, 3, faults{faulty.Throttle}, "ok", "PUT PUT GET"},
		{"reset PUT", nil, 3, faults{faulty.Reset}, "ok", "PUT PUT GET"},
		{"lost reply", nil, 3, faults{faulty.LoseReply}, "ok", "PUT PUT GET"},
		{"lost reply, two requests", nil, 2, faults{faulty.LoseReply}, "ok", "PUT GET"},
		{"lost reply over other bytes", other, 3, faults{faulty.LoseReply}, "conflict", "PUT PUT GET"},
		{"transient, then other bytes", other, 2, faults{faulty.Fail}, "corrupt", "PUT GET"},
		{"transient, then missing", nil, 3, faults{faulty.Fail, faulty.Reset}, "exhausted uncertain", "PUT PUT GET"},
		{"only definite refusals", nil, 3, faults{faulty.Throttle, faulty.Throttle}, "exhausted", "PUT PUT GET"},
		{"success, then missing", nil, 3, faults{faulty.Swallow}, "missing uncertain", "PUT GET"},
		{"success, then altered", nil, 3, faults{pass, faulty.AlterBody}, "corrupt", "PUT GET"},
		{"success, then short", nil, 3, faults{pass, faulty.ShortBody}, "corrupt", "PUT GET"},
		{"success, then long", nil, 3, faults{pass, faulty.LongBody}, "corrupt", "PUT GET"},
		{"no announced length", nil, 3, faults{pass, faulty.NoLength}, "corrupt uncertain", "PUT GET"},
		{"conflict, then missing", same, 4, faults{pass, absent}, "ok", "PUT GET PUT GET"},
		{"conflict, missing, last request", same, 3, faults{pass, absent}, "ok", "PUT GET GET"},
		{"conflict, missing for good", same, 3, faults{pass, absent, absent}, "exhausted", "PUT GET GET"},
		{"cut GET", nil, 3, faults{pass, faulty.CutBody}, "ok", "PUT GET GET"},
		{"reset GET", nil, 3, faults{pass, faulty.Reset}, "ok", "PUT GET GET"},
		{"GETs run out", nil, 3, faults{pass, faulty.Reset, faulty.Throttle}, "exhausted uncertain", "PUT GET GET"},
		{"larger allowance", nil, 6, faults{faulty.Fail, faulty.Fail, faulty.Fail, pass, faulty.Fail}, "ok", "PUT PUT PUT PUT GET GET"},
		{"denied", nil, 3, faults{faulty.Status(403)}, "unauthorized", "PUT"},
		{"denied after a lost reply", nil, 3, faults{faulty.LoseReply, faulty.Status(403)}, "unauthorized uncertain", "PUT PUT"},
		{"throttled, and not allowed to list", nil, 3, faults{faulty.Throttle, faulty.Throttle, faulty.Status(403)}, "exhausted", "PUT PUT GET"},
		{"denied GET", nil, 3, faults{pass, faulty.Status(403)}, "unauthorized uncertain", "PUT GET"},
	}
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		for i, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				owner := writer(t, place, func(o *blob.Options) { o.Requests = c.allowance })
				key := fmt.Sprint("batch/", i)
				if c.before != nil {
					place.Overwrite(t, key, c.before)
				}
				place.Faults.Sequence(c.faults...)
				err := owner.Create(t.Context(), batch(key, size), limits)
				wantOutcome(t, err, c.outcome)
				wantRequests(t, place, c.requests)
				if errors.Is(err, fault.Exhausted) && errors.Is(err, fault.Missing) {
					t.Error("an undecided create passes for a missing object")
				}
				if c.before != nil && !bytes.Equal(place.Bytes(t, key), c.before) {
					t.Error("the stored object was changed")
				}
				if err == nil && !bytes.Equal(place.Bytes(t, key), same) {
					t.Error("other bytes are stored")
				}
			})
		}
	})
}

func TestCancelledCreateIsUncertainAndFreesItsSlot(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		owner := writer(t, place, func(o *blob.Options) { o.Concurrency = 1 })
		ctx, cancel := context.WithCancel(t.Context())
		place.Faults.Plan(func(faulty.Request) faulty.Fault {
			cancel()
			return faulty.Stall
		})
		wantOutcome(t, owner.Create(ctx, batch("k", 100), limits), "cancelled uncertain")
		wantOutcome(t, owner.Create(ctx, batch("k", 100), limits), "cancelled")
		wantRequests(t, place, "PUT")

		place.Faults.Plan(nil)
		check(t, owner.Create(t.Context(), batch("k", 100), limits))
	})
}

func TestBadCreateSendsNothing(t *testing.T) {
	place := blobtest.S3(t, blobtest.FakeS3(t))
	owner := writer(t, place, func(o *blob.Options) { o.SpoolBytes = 1000 })
	changed := func(change func(*ref.Ref)) *ref.Verified {
		reference := batch("k", 10).Ref()
		change(&reference)
		object, err := ref.Verify(reference, batch("k", 10).Bytes())
		check(t, err)
		return object
	}
	for _, object := range []*ref.Verified{
		batch("../s3cret", 10), batch("k", 0), batch("k", 1001), batch(blob.IDFile, 10), {},
		batch(string(bytes.Repeat([]byte("k"), 1020)), 10), // too long with the prefix
		changed(func(r *ref.Ref) { r.Alias = "other" }),
		changed(func(r *ref.Ref) { r.Revision = "v1" }),
	} {
		wantOutcome(t, owner.Create(t.Context(), object, limits), "invalid")
	}
	small := limits
	small.Batch.MaxBytes = 256
	wantOutcome(t, owner.Create(t.Context(), batch("k", 257), small), "invalid")
	wantOutcome(t, owner.Create(t.Context(), batch("k", 10), ref.Limits{}), "invalid")
	wantOutcome(t, connect(t, place).Create(t.Context(), batch("k", 10), limits), "invalid") // not probed

	reader := connect(t, place, func(o *blob.Options) { o.ReadOnly = true })
	wantOutcome(t, reader.Probe(t.Context(), "id", new(probeLog)), "invalid")
	wantOutcome(t, reader.Remove(t.Context(), batch("k", 10).Ref()), "invalid")
	wantRequests(t, place, "")
}

func TestRemoveDeletesExactlyOneKey(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		owner := writer(t, place)
		for _, key := range []string{"a/1", "a/11"} {
			check(t, owner.Create(t.Context(), batch(key, 10), limits))
		}
		reference := batch("a/1", 10).Ref()
		place.Faults.Always(faulty.Fail)
		wantOutcome(t, owner.Remove(t.Context(), reference), "exhausted")
		wantRequests(t, place, "DELETE DELETE DELETE")

		place.Faults.Sequence(faulty.LoseReply)
		wantOutcome(t, owner.Remove(t.Context(), reference), "ok")
		wantRequests(t, place, "DELETE DELETE")
		if keys := place.Keys(t); !slices.Equal(keys, []string{"a/11"}) {
			t.Errorf("left %q", keys)
		}
	})
}
