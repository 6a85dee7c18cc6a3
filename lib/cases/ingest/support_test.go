package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/faulty"
)

// smallLimits make many objects and a tall index of few cases.
func smallLimits() ref.Limits {
	limits := ref.DefaultLimits()
	limits.Batch.MaxCases, limits.PageEntries = 2, 3
	return limits
}

// variant is a dataset of n cases that differs from every other variant.
func variant(n int, mark any) []byte {
	return bytes.Replace(casetest.Rule(n), []byte(`"rule-`), fmt.Appendf(nil, `"%v-`, mark), 1)
}

// process stands for one run of a command, with connections of its own.
type process struct {
	ingest.Target
	requests *faulty.Injector
}

func start(env *casetest.Env, adjust ...func(*blob.Options)) *process {
	requests := new(faulty.Injector)
	wrap := func(store objstore.Store) objstore.Store { return requests.Wrap(uncancelledPuts{store}) }
	storage := env.OpenStorage(append(adjust, func(o *blob.Options) { o.Wrap = wrap })...)
	return &process{ingest.Target{Catalog: env.OpenCatalog(), Storage: storage, Alias: casetest.Alias}, requests}
}

// uncancelledPuts waits for the answer to every PUT. The tests skip the quarantine, so none may land late.
type uncancelledPuts struct{ objstore.Store }

func (p uncancelledPuts) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (string, error) {
	return p.Store.Put(context.WithoutCancel(ctx), key, body, opts)
}

// upload runs to its end, and the process with it.
func (p *process) upload(ctx context.Context, prepared *ingest.Prepared) (catalog.Upload, error) {
	defer p.Storage.Close()
	defer func() { _ = p.Catalog.Close() }()
	return prepared.Upload(ctx, p.Target)
}

func (p *process) under(id uuid.UUID) *process {
	p.ID = uuid.NullUUID{UUID: id, Valid: true}
	return p
}

// failFrom makes request n go wrong in that way, and every later one fail.
func (p *process) failFrom(n int, how faulty.Fault) *process {
	p.requests.FailFrom(n, how)
	return p
}

func oneAtATime(o *blob.Options) { o.Concurrency = 1 }

// interrupted leaves an upload of prepared with its first two batches acknowledged.
func interrupted(t *testing.T, env *casetest.Env, prepared *ingest.Prepared) uuid.UUID {
	t.Helper()
	const probeRequests = 4
	id := uuid.New()
	_, err := start(env, oneAtATime).under(id).failFrom(probeRequests+5, faulty.LoseReply).upload(t.Context(), prepared)
	wantKind(t, err, fault.Exhausted)
	return id
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantKind(t *testing.T, err error, kind fault.Kind) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind {
		t.Fatalf("got %v (%s), want an error of kind %s", err, fault.KindOf(err), kind)
	}
}

func wantHeld(t *testing.T, err error) *catalog.Held {
	t.Helper()
	held, ok := errors.AsType[*catalog.Held](err)
	wantKind(t, err, fault.Busy)
	if !ok || held.Until == 0 {
		t.Fatalf("got %v, want the time at which to try again", err)
	}
	return held
}

func listUploads(t *testing.T, c *catalog.Catalog) (uploads []catalog.Upload) {
	t.Helper()
	if err := c.Uploads(t.Context(), func(u catalog.Upload) error { uploads = append(uploads, u); return nil }); err != nil {
		t.Fatal(err)
	}
	return uploads
}

func cat(ctx context.Context, storage *blob.Storage, entry catalog.Entry) (text []byte, err error) {
	d, err := stored.Open(ctx, storage, entry)
	if err != nil {
		return nil, err
	}
	err = ingest.Cat(ctx, d, func(lines []byte) error { text = append(text, lines...); return nil })
	return text, err
}
