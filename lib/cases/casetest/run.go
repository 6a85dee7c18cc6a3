package casetest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

// Vector returns a file of the vectors that go with Rule.
func Vector(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testkit.Root(t), "lib", "cases", "testdata", "rule", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Request asks for a run of entry under one of the vectors' profiles, or for "" under the generated one.
func Request(t testing.TB, entry catalog.Entry, profileFile string) plan.Request {
	t.Helper()
	p, err := profile.Generate(0, 1)
	if profileFile != "" {
		p, err = profile.Read(bytes.NewReader(Vector(t, profileFile)), profileFile)
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan.Request{Dataset: entry, Profile: p, ChunkSize: planformat.MaxChunkSize, Repeat: 1}
}

// Process stands for one run of a command, with connections of its own.
type Process struct {
	Catalog  *catalog.Catalog
	Storage  *blob.Storage
	Requests *faulty.Injector
}

// Start opens the catalog and the storage as another process would.
func (e *Env) Start(adjust ...func(*blob.Options)) *Process {
	requests := new(faulty.Injector)
	return &Process{e.OpenCatalog(), e.OpenStorage(append(adjust, func(o *blob.Options) { o.Wrap = requests.Wrap })...), requests}
}

// End closes the connections, as the process's end would.
func (p *Process) End() {
	_ = p.Catalog.Close()
	p.Storage.Close()
}

// Create creates a run, and ends the process.
func (p *Process) Create(ctx context.Context, request plan.Request) (catalog.Run, error) {
	defer p.End()
	return plan.Create(ctx, p.Catalog, p.Storage, request)
}

// Create creates a run, which must succeed.
func (e *Env) Create(request plan.Request) catalog.Run {
	e.t.Helper()
	run, err := e.Start().Create(e.t.Context(), request)
	e.must(err)
	return run
}
