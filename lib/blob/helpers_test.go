package blob_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

const payload = "case-payload "

var limits = ref.DefaultLimits()

// batch is an object of that size whose text must never show in a message.
func batch(key string, size int) *ref.Verified {
	data := bytes.Repeat([]byte(payload), size/len(payload)+1)[:size]
	return ref.Describe(blobtest.Alias, ref.CaseBatch, data, func(ref.Digest) string { return key })
}

func notInUse(context.Context) (bool, error) { return false, nil }

// connect returns an established owner that is not probed yet.
func connect(t testing.TB, place *blobtest.Owner, adjust ...func(*blob.Options)) *blob.Owner {
	t.Helper()
	options := place.Options()
	for _, change := range adjust {
		change(&options)
	}
	owner, err := blobtest.Open(t, options).Default()
	check(t, err)
	_, err = owner.Establish(t.Context(), notInUse)
	check(t, err)
	return owner
}

// writer returns a probed owner, with no faults planned and no requests counted.
func writer(t testing.TB, place *blobtest.Owner, adjust ...func(*blob.Options)) *blob.Owner {
	t.Helper()
	owner := connect(t, place, adjust...)
	place.Faults.Plan(nil)
	check(t, owner.Probe(t.Context(), "upload", new(probeLog)))
	place.Faults.Plan(nil)
	return owner
}

type probeLog struct{ recorded, open []ref.Ref }

func (l *probeLog) Record(_ context.Context, reference ref.Ref) error {
	l.recorded, l.open = append(l.recorded, reference), append(l.open, reference)
	return nil
}

func (l *probeLog) Settle(ctx context.Context, reference ref.Ref) error {
	l.open = slices.DeleteFunc(l.open, func(r ref.Ref) bool { return r == reference })
	return ctx.Err()
}

func (l *probeLog) Unsettled(context.Context, int) ([]ref.Ref, error) {
	return slices.Clone(l.open), nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantOutcome takes "ok", a category, or a category and " uncertain". It also checks the error for leaks.
func wantOutcome(t testing.TB, err error, want string) {
	t.Helper()
	got := "ok"
	if err != nil {
		got = string(fault.KindOf(err))
	}
	if blob.IsUncertain(err) {
		got += " uncertain"
	}
	if got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	for e := err; e != nil; e = errors.Unwrap(e) {
		wantNoLeak(t, fmt.Sprintf("%v %+v %s", e, e, fault.HintOf(e)))
	}
}

func wantNoLeak(t testing.TB, text string) {
	t.Helper()
	for _, secret := range []string{payload, faulty.Echo, "fake-access-key", "fake-secret-key", "Signature", "x-id=", "s3cret"} {
		if strings.Contains(text, secret) {
			t.Errorf("%q leaks %q", text, secret)
		}
	}
}

// wantRequests compares the methods of the requests that the server saw.
func wantRequests(t testing.TB, place *blobtest.Owner, want string) {
	t.Helper()
	var methods []string
	for _, r := range place.Faults.Requests() {
		methods = append(methods, r.Method)
	}
	if got := strings.Join(methods, " "); got != want {
		t.Errorf("the server saw %q, want %q", got, want)
	}
}

type faults = []faulty.Fault

const (
	pass   = faulty.None
	absent = faulty.Fault(404)
)
