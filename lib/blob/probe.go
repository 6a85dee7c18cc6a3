package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

const (
	probeTries       = 3
	probeRequests    = 3
	probeCleanupTime = 30 * time.Second
	staleProbes      = 64
)

// ProbeLog durably records the probe keys of one upload or run.
type ProbeLog interface {
	// Record notes a key before any request touches it.
	Record(ctx context.Context, reference ref.Ref) error
	// Settle notes that a key is gone or was never ours: no cleanup may delete it.
	Settle(ctx context.Context, reference ref.Ref) error
	// Unsettled returns up to limit recorded keys that no other live process is probing with.
	Unsettled(ctx context.Context, limit int) ([]ref.Ref, error)
}

// Probe proves that the storage refuses to overwrite, and is what allows Create.
// An owner is tested once, however often it is called. Each call then removes
// the keys that earlier probes of that upload or run left behind.
func (o *Owner) Probe(ctx context.Context, id string, log ProbeLog) error {
	backoff := o.storage.newBackoff()
	for try := 1; !o.probed.Load(); try++ {
		err := o.probeOnce(ctx, id, log)
		failed, ok := errors.AsType[*Error](err)
		switch {
		case err == nil:
			o.probed.Store(true)
		case !ok || failed.Cause.Kind != fault.Transient:
			return err
		case try == probeTries:
			failed.Cause = exhausted(failed.Cause)
			return failed
		default:
			if err := waitToRetry(ctx, &backoff); err != nil {
				return err
			}
		}
	}
	stale, err := log.Unsettled(ctx, staleProbes)
	if err != nil {
		return err
	}
	for _, reference := range stale {
		if err := o.Remove(ctx, reference); err != nil {
			return err
		}
		if err := log.Settle(ctx, reference); err != nil {
			return err
		}
	}
	return nil
}

func (o *Owner) probeOnce(ctx context.Context, id string, log ProbeLog) error {
	first := ref.Describe(o.Alias(), ref.DatasetManifest, []byte("probe-a"), func(ref.Digest) string {
		return "capability-probes/" + id + "/" + uuid.NewString()
	})
	reference := first.Ref()
	if cause := cmp.Or(reference.Problem(ref.WidestLimits()), o.checkKey(reference), o.checkWritable()); cause != nil {
		return newError("probe", reference, cause)
	}
	// The deadline is fixed before the record that authorises the requests.
	ctx, cancel := context.WithTimeout(ctx, o.storage.options.Timeout)
	defer cancel()
	if err := log.Record(ctx, reference); err != nil {
		return err
	}
	written, err := o.testCreateOnly(ctx, first)

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), probeCleanupTime)
	defer cancel()
	if written {
		if removeErr := o.Remove(ctx, reference); removeErr != nil {
			if err != nil && fault.KindOf(err) != fault.Transient {
				return fmt.Errorf("%w; then %w", err, removeErr)
			}
			return removeErr
		}
	}
	if IsUncertain(err) {
		return err // the PUT may yet land, so the key stays on record
	}
	if settleErr := log.Settle(ctx, reference); settleErr != nil && (err == nil || fault.KindOf(err) == fault.Transient) {
		return settleErr
	}
	return err
}

// testCreateOnly makes the probe's three requests, and reports whether the first may have written.
func (o *Owner) testCreateOnly(ctx context.Context, first *ref.Verified) (written bool, err error) {
	op, err := o.begin(ctx, "probe", first.Ref(), 0)
	if err != nil {
		return false, err
	}
	defer op.end()
	op.left = probeRequests

	if cause := op.put(first.Bytes()); is(cause, fault.Conflict) {
		return false, op.fail(unsupported("it reports a conflict for a key that is new"))
	} else if cause != nil {
		return op.uncertain, op.fail(cause)
	}
	op.uncertain = false
	if cause := op.put([]byte("probe-b")); cause == nil {
		op.uncertain = false
		return true, op.fail(unsupported("it ignores If-None-Match and overwrites objects"))
	} else if cause.Kind != fault.Conflict {
		return true, op.fail(cause)
	}
	if cause := op.readBack(first.Bytes()); is(cause, fault.Corrupt) || is(cause, fault.Missing) {
		return true, op.fail(unsupported("it does not return what was stored (" + cause.Error() + ")"))
	} else if cause != nil {
		return true, op.fail(cause)
	}
	return true, nil
}

func unsupported(reason string) *fault.Error {
	return fault.Unsupported.Errorf("the storage cannot keep immutable objects: %s", reason).
		WithHint("use a server that honours conditional writes, such as AWS S3 or a current Ceph, MinIO or VersityGW")
}
