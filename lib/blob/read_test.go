package blob_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/objstore/faulty"
)

// Damaged bytes are never exposed.
func TestReadOutcomes(t *testing.T) {
	cases := []struct {
		faults            faults
		outcome, requests string
	}{
		{nil, "ok", "GET"},
		{faults{absent}, "missing", "GET"},
		{faults{faulty.Status(403)}, "unauthorized", "GET"},
		{faults{faulty.ShortBody}, "corrupt", "GET"},
		{faults{faulty.LongBody}, "corrupt", "GET"},
		{faults{faulty.AlterBody}, "corrupt", "GET"},
		{faults{faulty.NoLength}, "corrupt", "GET"},
		{faults{faulty.CutBody, faulty.Throttle}, "ok", "GET GET GET"},
		{faults{faulty.Fail, faulty.AlterBody}, "corrupt", "GET GET"},
		// On a reused connection, net/http would repeat such a GET uncounted.
		{faults{faulty.Throttle, faulty.Reset, faulty.LoseReply}, "exhausted", "GET GET GET"},
	}
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		stored := batch("k", 100_000)
		place.Overwrite(t, "k", stored.Bytes())
		// The spool holds one object, so a reservation that leaked would block the next case.
		owner := connect(t, place, func(o *blob.Options) { o.ReadOnly, o.SpoolBytes = true, 100_000 })
		for _, c := range cases {
			place.Faults.Sequence(c.faults...)
			object, err := owner.Read(t.Context(), stored.Ref(), limits)
			wantOutcome(t, err, c.outcome)
			wantRequests(t, place, c.requests)
			if (err == nil) != (object != nil) || object != nil && !bytes.Equal(object.Bytes(), stored.Bytes()) {
				t.Errorf("%v exposed %v", c.faults, object)
			}
			object.Close()
			object.Close()
		}
	})
}

func TestEachStatusHasItsCategory(t *testing.T) {
	place := blobtest.S3(t, blobtest.FakeS3(t))
	owner := connect(t, place)
	for outcome, statuses := range map[string][]int{
		"invalid": {301, 307, 400, 411, 418, 505}, "missing": {404}, "unauthorized": {401, 403},
		"unsupported": {405, 501}, "exhausted": {408, 409, 429, 500, 502, 503, 504},
	} {
		for _, status := range statuses {
			place.Faults.Always(faulty.Status(status))
			_, err := owner.Read(t.Context(), batch("some/key", 10).Ref(), limits)
			wantOutcome(t, err, outcome)
			if outcome == "exhausted" {
				wantRequests(t, place, "GET GET GET")
			} else {
				wantRequests(t, place, "GET")
			}
			e, ok := errors.AsType[*blob.Error](fmt.Errorf("wrapped: %w", err))
			if !ok || e.Op != "read" || e.Alias != blobtest.Alias || e.Key != "some/key" || e.Status != status ||
				!strings.Contains(e.Error(), fmt.Sprint(status)) {
				t.Errorf("status %d: %#v", status, e)
			}
		}
	}
}

func TestStallEndsOnlyTheAttempt(t *testing.T) {
	place := blobtest.S3(t, blobtest.FakeS3(t))
	// A busy machine may stall other requests too, hence the large allowance.
	owner := connect(t, place, func(o *blob.Options) { o.Stall, o.Requests = 300*time.Millisecond, 32 })
	stored := batch("k", 100_000)
	place.Overwrite(t, "k", stored.Bytes())
	place.Faults.Sequence(faulty.Stall, faulty.StallBody)
	object, err := owner.Read(t.Context(), stored.Ref(), limits)
	check(t, err)
	if !bytes.Equal(object.Bytes(), stored.Bytes()) || place.Faults.Count("GET") < 3 {
		t.Errorf("got %v after %v", object, place.Faults.Requests())
	}
}

func TestDeadlineEndsStallsAndBackOff(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		stored := batch("k", 1000)
		place.Overwrite(t, "k", stored.Bytes())
		owner := connect(t, place, func(o *blob.Options) { o.Timeout, o.Backoff, o.Requests = 50*time.Millisecond, time.Minute, 32 })
		for _, f := range (faults{faulty.Stall, faulty.StallBody, faulty.Throttle}) {
			place.Faults.Always(f)
			_, err := owner.Read(t.Context(), stored.Ref(), limits)
			wantOutcome(t, err, "timeout")
		}
	})
}

func TestPastDeadlineAllowsNoRequest(t *testing.T) {
	place := blobtest.Dir(t)
	owner := writer(t, place)
	ctx, cancel := context.WithDeadline(t.Context(), time.Now().Add(-time.Second))
	defer cancel()
	wantOutcome(t, owner.Create(ctx, batch("k", 10), limits), "timeout")
	wantOutcome(t, owner.Remove(ctx, batch("k", 10).Ref()), "timeout")
	wantRequests(t, place, "")
}

func TestRevisionIsRequestedAndMustComeBack(t *testing.T) {
	stored := batch("k", 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("versionId") == "a+b/c" {
			w.Header().Set("X-Amz-Version-Id", "a+b/c")
		}
		_, _ = w.Write(stored.Bytes())
	}))
	defer server.Close()
	bucket := blobtest.FakeS3(t)
	bucket.Endpoint = server.URL
	owner := connect(t, blobtest.S3(t, bucket))
	for revision, outcome := range map[string]string{"a+b/c": "ok", "other": "corrupt"} {
		ref := stored.Ref()
		ref.Revision = revision
		_, err := owner.Read(t.Context(), ref, limits)
		wantOutcome(t, err, outcome)
	}
}

func TestAbsentBucketIsInvalid(t *testing.T) {
	bucket := blobtest.FakeS3(t)
	bucket.Name = "absent"
	owner := connect(t, blobtest.S3(t, bucket))
	_, err := owner.Read(t.Context(), batch("k", 10).Ref(), limits)
	wantOutcome(t, err, "invalid")
	wantOutcome(t, owner.Remove(t.Context(), batch("k", 10).Ref()), "invalid")
	wantOutcome(t, owner.Probe(t.Context(), "id", new(probeLog)), "invalid")
}

func TestCache(t *testing.T) {
	place := blobtest.Dir(t)
	owner := connect(t, place)
	// read reports whether it needed no request.
	read := func(key string, size int) (hit bool) {
		t.Helper()
		stored := batch(key, size)
		place.Faults.Plan(func(faulty.Request) faulty.Fault {
			place.Overwrite(t, key, stored.Bytes())
			return pass
		})
		object, err := owner.ReadCached(t.Context(), stored.Ref(), limits)
		check(t, err)
		defer object.Close()
		if !bytes.Equal(object.Bytes(), stored.Bytes()) {
			t.Errorf("%s has other bytes", key)
		}
		clear(object.Bytes()) // a private copy
		return place.Faults.Count("") == 0
	}

	place.Overwrite(t, "a", batch("a", 10).Bytes())
	place.Faults.At(1, faulty.AlterBody)
	_, err := owner.ReadCached(t.Context(), batch("a", 10).Ref(), limits)
	wantOutcome(t, err, "corrupt")
	if read("a", 10) || !read("a", 10) || !read("a", 10) || read("a", 11) {
		t.Error("want a miss after a failure, then hits, and a miss for another reference")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = owner.ReadCached(ctx, batch("a", 10).Ref(), limits)
	wantOutcome(t, err, "cancelled")

	read("large", 1<<20+1)
	if read("large", 1<<20+1) {
		t.Error("an object above 1 MiB was cached")
	}
	for size := range 255 {
		read("many", 20+size)
	}
	if !read("a", 11) || read("a", 10) {
		t.Error("want exactly the last 256 objects")
	}
	for i := range 8 {
		read(fmt.Sprint("big", i), 1<<20)
	}
	if !read("big1", 1<<20) || read("big0", 1<<20) {
		t.Error("want 8 MiB at most, references included")
	}
}
