package blob

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/objstore/objkey"
	"bobr/lib/observe"
)

// operation is the budget and the state of one Create, Read, Remove or probe.
// It holds a slot of the pool from begin to end.
type operation struct {
	*Owner
	ctx       context.Context
	cancel    context.CancelFunc
	name      string
	reference ref.Ref

	left      int // requests
	backoff   network.Backoff
	status    int          // of the last response
	last      *fault.Error // the last failed request
	uncertain bool
}

// checkRef says why a reference cannot be used with this owner, before any I/O.
func (o *Owner) checkRef(reference ref.Ref, limits ref.Limits) *fault.Error {
	if err := limits.Check(); err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	if cause := reference.Problem(limits); cause != nil {
		return cause
	}
	if spool := min(o.storage.options.SpoolBytes, max(limits.StagingSpoolBytes, limits.Cap(reference.Schema))); reference.Size > spool {
		return fault.Invalid.Errorf("its %d bytes exceed the whole spool of %d", reference.Size, spool)
	}
	return o.checkKey(reference)
}

func (o *Owner) checkKey(reference ref.Ref) *fault.Error {
	switch {
	case reference.Alias != o.Alias():
		return fault.Invalid.Errorf("it does not belong to storage %s", o.Alias())
	case reference.Key == IDFile:
		return fault.Invalid.Errorf("the key is reserved")
	case o.config.Prefix != "":
		return objkey.Check(o.config.Prefix + "/" + reference.Key)
	}
	return nil
}

// begin starts the clock, and waits for a slot and for reserve bytes of the spool.
func (o *Owner) begin(ctx context.Context, name string, reference ref.Ref, reserve int64) (*operation, error) {
	op := &operation{Owner: o, name: name, reference: reference, left: o.storage.options.Requests, backoff: o.storage.newBackoff()}
	op.ctx, op.cancel = context.WithTimeout(ctx, o.storage.options.Timeout)
	if o.storage.pool.acquire(op.ctx, reserve) != nil {
		defer op.cancel()
		return nil, op.fail(op.interrupted())
	}
	return op, nil
}

func (op *operation) end() {
	op.cancel()
	op.storage.pool.slots.Release(1)
}

func (op *operation) fail(cause *fault.Error) error {
	e := newError(op.name, op.reference, cause)
	e.Status, e.Uncertain = op.status, op.uncertain
	return e
}

const hintRepeat = "run the same command again once the storage answers"

// interrupted explains the end of the operation's context.
func (op *operation) interrupted() *fault.Error {
	switch {
	case !errors.Is(op.ctx.Err(), context.DeadlineExceeded):
		return fault.Cancelled.Errorf("%w", op.ctx.Err())
	case op.last != nil:
		return fault.Timeout.Errorf("the deadline passed; before that: %v", op.last).WithHint(hintRepeat)
	}
	return fault.Timeout.Errorf("the deadline passed").WithHint(hintRepeat)
}

// exhausted keeps the message of the last cause but not its category: a key that
// was not seen in time is not known to be missing.
func exhausted(last *fault.Error) *fault.Error {
	e := fault.Exhausted.Errorf("no request is left; the last failure: %v", last)
	e.Hint = cmp.Or(fault.HintOf(last), hintRepeat+"; --requests allows more tries")
	return e
}

// pause backs off before another request, or says why there will be none.
func (op *operation) pause() *fault.Error {
	if op.left == 0 {
		return exhausted(op.last)
	}
	if waitToRetry(op.ctx, &op.backoff) != nil {
		return op.interrupted()
	}
	return nil
}

func (s *Storage) newBackoff() network.Backoff {
	return network.Backoff{First: s.options.Backoff, Limit: 8 * s.options.Backoff}
}

func waitToRetry(ctx context.Context, backoff *network.Backoff) error {
	observe.Count(ctx, "object_retries", 1)
	return backoff.Wait(ctx, nil)
}

// retry repeats a request while it fails transiently and the budget lasts.
func (op *operation) retry(request func() *fault.Error) *fault.Error {
	for {
		cause := request()
		if !is(cause, fault.Transient) {
			return cause
		}
		if cause := op.pause(); cause != nil {
			return cause
		}
	}
}

func is(cause *fault.Error, kind fault.Kind) bool { return cause != nil && cause.Kind == kind }

// request spends one request of the allowance, and counts and traces it.
func (op *operation) request(method, counter string, send func() error) *fault.Error {
	if op.ctx.Err() != nil {
		return op.interrupted()
	}
	op.left--
	start := time.Now()
	cause := op.classify(send())
	elapsed := time.Since(start)
	observe.Count(op.ctx, "object_requests", 1)
	observe.Count(op.ctx, counter, 1)
	observe.Count(op.ctx, "object_latency_us", elapsed.Microseconds())
	if observe.Enabled(op.ctx, observe.Trace) {
		outcome := "ok"
		if cause != nil {
			outcome = string(cause.Kind)
		}
		observe.Tracef(op.ctx, "%s %v: %s in %v, %d requests left", method, op.reference, outcome, elapsed.Round(time.Microsecond), op.left)
	}
	return cause
}

func (op *operation) classify(err error) *fault.Error {
	op.status = 0
	if err == nil {
		return nil
	}
	if raw, ok := errors.AsType[*objstore.Error](err); ok {
		op.status, err = raw.Status, raw.Cause
	}
	kind := fault.KindOf(err)
	if op.ctx.Err() != nil && (kind.Temporary() || kind == fault.Cancelled) {
		return op.interrupted()
	}
	op.last = kind.Errorf("%w", err)
	return op.last
}

func (op *operation) put(data []byte) *fault.Error {
	return op.request("PUT", "object_puts", func() error {
		observe.Count(op.ctx, "object_sent_bytes", int64(len(data)))
		_, err := op.store.Put(op.ctx, op.reference.Key, objstore.Bytes(data), objstore.PutOptions{IfAbsent: true})
		op.uncertain = op.uncertain || objstore.MayHaveApplied(err)
		return err
	})
}

var errNoLength = errors.New("the server announced no length")

// get checks what the server announces, lets consume take exactly that many
// bytes, and checks that no more follow.
func (op *operation) get(consume func(io.Reader) error) *fault.Error {
	return op.request("GET", "object_gets", func() error {
		object, err := op.store.Get(op.ctx, op.reference.Key, objstore.GetOptions{Revision: op.reference.Revision})
		if err != nil {
			return err
		}
		defer object.Body.Close()
		switch {
		case object.Size < 0:
			return fault.Corrupt.Errorf("%w", errNoLength).WithHint("a proxy may be rewriting responses")
		case object.Size != op.reference.Size:
			return ref.WrongSize(object.Size, op.reference)
		case op.reference.Revision != "" && object.Revision != op.reference.Revision:
			return ref.Damaged("the server sent another revision")
		}
		// A driver reports a broken connection itself, so a plain end of file is the object's end.
		if err := consume(object.Body); err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // see above
			return ref.Damaged("it is shorter than %d bytes", op.reference.Size)
		} else if err != nil {
			return err
		}
		observe.Count(op.ctx, "object_received_bytes", op.reference.Size)
		if n, _ := io.ReadFull(object.Body, make([]byte, 1)); n > 0 {
			return ref.Damaged("it is longer than %d bytes", op.reference.Size)
		}
		return nil
	})
}
