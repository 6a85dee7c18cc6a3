package blob_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/blob/ref"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

func TestProbeOutcomes(t *testing.T) {
	const whole = "PUT PUT GET DELETE"
	fail := faulty.Fail
	cases := []struct {
		name              string
		faults            faults
		outcome, requests string
		keys, open        int // recorded, and still on record
	}{
		{"clean", nil, "ok", whole, 1, 0},
		{"denied", faults{faulty.Status(403)}, "unauthorized", "PUT", 1, 0},
		{"throttled", faults{faulty.Throttle}, "ok", "PUT " + whole, 2, 0},
		{"lost reply", faults{faulty.LoseReply}, "ok", "PUT DELETE " + whole + " DELETE", 2, 0},
		{"failed GET", faults{pass, pass, fail}, "ok", whole + " " + whole, 2, 0},
		{"altered GET", faults{pass, pass, faulty.AlterBody}, "unsupported", whole, 1, 0},
		{"missing GET", faults{pass, pass, absent}, "unsupported", whole, 1, 0},
		{"three transient probes", faults{fail, pass, fail, pass, fail}, "exhausted uncertain", "PUT DELETE PUT DELETE PUT DELETE", 3, 3},
		{"retried DELETE", faults{pass, pass, pass, fail}, "ok", whole + " DELETE", 1, 0},
		{"denied DELETE", faults{pass, pass, pass, faulty.Status(403)}, "unauthorized", whole, 1, 1},
	}
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				owner, log := connect(t, place), new(probeLog)
				place.Faults.Sequence(c.faults...)
				err := owner.Probe(t.Context(), "upload", log)
				wantOutcome(t, err, c.outcome)
				wantRequests(t, place, c.requests)
				if len(log.recorded) != c.keys || len(log.open) != c.open {
					t.Fatalf("recorded %v, of which %v are open", log.recorded, log.open)
				}
				if key := log.recorded[c.keys-1].Key; !strings.HasPrefix(key, "capability-probes/upload/") || err != nil && !strings.Contains(err.Error(), key) {
					t.Errorf("key %s, error %v", key, err)
				}

				place.Faults.Plan(nil)
				check(t, owner.Probe(t.Context(), "upload", log))
				if err == nil {
					wantRequests(t, place, "") // once is enough
				}
				if left := place.Keys(t); left != nil || len(log.open) > 0 {
					t.Errorf("the next probe left %q and %v", left, log.open)
				}
			})
		}
	})
}

func TestServerThatIgnoresCreateOnlyIsRefusedBeforeAnyUpload(t *testing.T) {
	for _, place := range []*blobtest.Owner{blobtest.Dir(t), blobtest.S3(t, blobtest.FakeS3(t))} {
		owner := connect(t, place)
		place.Faults.Always(faulty.IgnoreCondition)
		err := owner.Probe(t.Context(), "upload", new(probeLog))
		wantOutcome(t, err, "unsupported")
		wantOutcome(t, owner.Create(t.Context(), batch("k", 10), limits), "invalid")
		wantRequests(t, place, "PUT PUT DELETE")
		if !strings.Contains(err.Error(), "If-None-Match") || place.Keys(t) != nil {
			t.Errorf("got %v, and left %q", err, place.Keys(t))
		}
	}
}

// onRecord is a log that lets a test step in when a key is recorded.
type onRecord struct {
	probeLog
	then func(ref.Ref) error
}

func (l *onRecord) Record(ctx context.Context, reference ref.Ref) error {
	return errors.Join(l.probeLog.Record(ctx, reference), l.then(reference))
}

func TestProbeNeverDeletesAKeyThatWasTaken(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		log := &onRecord{then: func(reference ref.Ref) error {
			place.Overwrite(t, reference.Key, []byte("theirs"))
			return nil
		}}
		wantOutcome(t, connect(t, place).Probe(t.Context(), "upload", log), "unsupported")
		wantRequests(t, place, "PUT")
		if len(log.open) != 0 || len(place.Keys(t)) != 1 {
			t.Errorf("open %v, stored %q", log.open, place.Keys(t))
		}
	})
}

func TestProbeMakesNoRequestUntilItsKeyIsRecorded(t *testing.T) {
	place, refusal := blobtest.Dir(t), errors.New("lease lost")
	err := connect(t, place).Probe(t.Context(), "upload", &onRecord{then: func(ref.Ref) error { return refusal }})
	wantRequests(t, place, "")
	if !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestCancelledProbeStillDeletesItsKey(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		place.Faults.Plan(func(r faulty.Request) faulty.Fault {
			if r.Method != "GET" {
				return pass
			}
			cancel()
			return faulty.Stall
		})
		log := new(probeLog)
		wantOutcome(t, connect(t, place).Probe(ctx, "upload", log), "cancelled")
		if place.Keys(t) != nil || len(log.open) != 0 {
			t.Errorf("left %q and %v", place.Keys(t), log.open)
		}
	})
}

func TestServerThatIsDownIsTemporaryAndCertain(t *testing.T) {
	options := blob.DefaultOptions([]string{ownerFile(t, strings.ReplaceAll(bucketTOML, "http://127.0.0.1:9000", testkit.Down(t)))}, "")
	options.Backoff = 1
	setKeys(t)
	owner, err := blobtest.Open(t, options).Default()
	check(t, err)
	log := new(probeLog)
	wantOutcome(t, owner.Probe(t.Context(), "upload", log), "exhausted")
	if len(log.recorded) != 3 || len(log.open) != 0 {
		t.Errorf("recorded %v, of which %v are open", log.recorded, log.open)
	}
}
