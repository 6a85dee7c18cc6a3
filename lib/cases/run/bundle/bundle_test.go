package bundle_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"
	"golang.org/x/sync/errgroup"

	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/deletion"
	"bobr/lib/cases/run/bundle"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func deleteAll(t *testing.T, env *casetest.Env) {
	p := env.Start()
	defer p.End()
	selection, err := deletion.Select(t.Context(), p.Catalog)
	check(t, errors.Join(err, selection.Dataset(t.Context(), "qa", true)))
	_, err = deletion.Deleter{Catalog: p.Catalog, Storage: p.Storage, Home: t.TempDir()}.Delete(t.Context(), selection)
	check(t, err)
	if keys := env.Keys(); len(keys) > 0 {
		t.Fatalf("these keys were not on record: %v", keys)
	}
}

func TestInterruptionAtEveryStep(t *testing.T) {
	stream := casetest.Exported(t)
	casetest.Sweep(t, func(t *testing.T, env *casetest.Env, interrupt func(*casetest.Process) func() bool) bool {
		p := env.Start()
		happened := interrupt(p)
		_, failure := p.Import(t.Context(), stream)
		env.Advance(time.Hour)

		observer := env.Start()
		defer observer.End()
		if run, err := observer.Catalog.FindRun(t.Context(), "done"); err == nil && run.Status != catalog.RunCompleted {
			if _, err := plan.Activate(t.Context(), observer.Catalog, observer.Storage, run); run.Status != catalog.RunCreating || err == nil {
				t.Fatalf("after %v, part of a run is %s and can be activated", failure, run.Status)
			}
		}
		env.Import(stream)
		if !bytes.Equal(env.Export("done"), stream) {
			t.Fatalf("after %v, the run exports differently", failure)
		}
		env.Advance(time.Hour)
		deleteAll(t, env)
		return happened()
	})
}

func TestImportsAtOnceEndWithOneRun(t *testing.T) {
	stream := casetest.Exported(t)
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		var imports errgroup.Group
		for range 4 {
			p := env.Start()
			imports.Go(func() error {
				_, err := p.Import(t.Context(), stream)
				if _, held := errors.AsType[*catalog.Held](err); held {
					return nil
				}
				return err
			})
		}
		check(t, imports.Wait())
		if !bytes.Equal(env.Export("done"), stream) {
			t.Fatal("the run exports differently")
		}
	})
}

// verifier returns a function that reads a stream as far as an import does before it writes.
func verifier(t testing.TB) func(stream []byte) error {
	owner, err := casetest.Embedded(t).OpenStorage().Default()
	check(t, err)
	return func(stream []byte) error {
		b, err := bundle.Read(context.Background(), bytes.NewReader(stream), "stream", owner, new(scratch.Space))
		if err == nil {
			b.Close()
		}
		return err
	}
}

var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

func decompress(t testing.TB, stream []byte) []byte {
	archive, err := decoder.DecodeAll(stream, nil)
	check(t, err)
	return archive
}

func TestDamagedOrCutStreamIsRefused(t *testing.T) {
	stream, verify := casetest.Exported(t), verifier(t)
	check(t, verify(stream))
	refused := func(what string, stream []byte) {
		t.Helper()
		if err := verify(stream); err == nil || fault.KindOf(err) == fault.Local {
			t.Errorf("%s: got %v", what, err)
		}
	}
	for at := 0; at < len(stream); at += 7 {
		refused(fmt.Sprint("cut at ", at), stream[:at])
		altered := bytes.Clone(stream)
		altered[at] ^= 4
		if archive, err := decoder.DecodeAll(altered, nil); err != nil || !bytes.Equal(archive, decompress(t, stream)) {
			refused(fmt.Sprint("altered at ", at), altered)
		}
	}
	refused("without its last byte", stream[:len(stream)-1])
	refused("twice", append(bytes.Clone(stream), stream...))

	// Past the compression's own checksum.
	archive := decompress(t, stream)
	for _, text := range []string{`"output `, `"message `, `"done"`, `"input":`} {
		at := bytes.Index(archive, []byte(text)) + 2
		altered := bytes.Clone(archive)
		altered[at] ^= 1
		refused("altered "+text, encoder.EncodeAll(altered, nil))
	}
}

// rewrite returns a stream with the entries of archive that can be read, as changed by edit, and with a right digest.
func rewrite(archive []byte, edit func(name, content string) string) []byte {
	var out bytes.Buffer
	reader, writer, digest := tar.NewReader(bytes.NewReader(archive)), tar.NewWriter(&out), blake3.New()
	add := func(name, content string) {
		fmt.Fprintf(digest, "%s %d\n%s", name, len(content), content)
		_ = writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
		_, _ = io.WriteString(writer, content)
	}
	for h, err := reader.Next(); err == nil && h.Name != "BLAKE3"; h, err = reader.Next() {
		content, _ := io.ReadAll(io.LimitReader(reader, 1<<20))
		add(h.Name, edit(h.Name, string(content)))
	}
	add("BLAKE3", fmt.Sprintf("%x\n", digest.Sum(nil)))
	_ = writer.Close()
	return encoder.EncodeAll(out.Bytes(), nil)
}

func TestStreamThatContradictsItselfIsRefused(t *testing.T) {
	archive, verify := decompress(t, casetest.Exported(t)), verifier(t)
	check(t, verify(rewrite(archive, func(_, content string) string { return content })))
	for _, c := range []struct {
		entry, old, changed string
		want                fault.Kind
	}{
		{"export.json", "run-export/v1", "run-export/v2", fault.Unsupported},
		{"export.json", `"run":{`, `"run":{"unknown":1,`, fault.Corrupt},
		{"export.json", `"chunk_size":2`, `"chunk_size":0`, fault.Corrupt},
		{"export.json", `"chunk_size":2`, `"chunk_size":1`, fault.Corrupt},
		{"export.json", `"status":"completed"`, `"status":"running"`, fault.Corrupt},
		{"export.json", `"max_cases":2`, `"max_cases":0`, fault.Corrupt},
		{"dataset/", `"input":1`, `"input":7`, fault.Corrupt},
		{"dataset/", `"input":1`, `"input":`, fault.Corrupt},
		{"chunk.json", `"completed"`, `"leased"`, fault.Corrupt},
		{"chunk.json", `"outputs":1`, `"outputs":2`, fault.Corrupt},
		{"results.jsonl", `"case_ordinal":2`, `"case_ordinal":9`, fault.Corrupt},
		{"outputs-0.jsonl", `"binding_id":"`, `"binding_id":"x`, fault.Corrupt},
	} {
		err := verify(rewrite(archive, func(name, content string) string {
			if strings.Contains(name, c.entry) {
				return strings.Replace(content, c.old, c.changed, 1)
			}
			return content
		}))
		if err == nil || fault.KindOf(err) != c.want {
			t.Errorf("%s with %s: got %v", c.entry, c.changed, err)
		}
	}
}

// FuzzImport replaces one entry and mends the digest. What is then accepted must import without a panic.
func FuzzImport(f *testing.F) {
	archive, verify := decompress(f, casetest.Exported(f)), verifier(f)
	rewrite(archive, func(name, content string) string {
		f.Add(name, content)
		return content
	})
	f.Add("", string(archive))
	f.Fuzz(func(t *testing.T, entry, replacement string) {
		stream := encoder.EncodeAll([]byte(replacement), nil)
		if entry != "" {
			stream = rewrite(archive, func(name, content string) string {
				if name == entry {
					return replacement
				}
				return content
			})
		}
		err := verify(stream)
		if kind := fault.KindOf(err); err != nil && kind != fault.Corrupt && kind != fault.Invalid && kind != fault.Unsupported {
			t.Fatalf("got %v (%s)", err, kind)
		}
		if err == nil {
			_, _ = casetest.Embedded(t).Start().Import(t.Context(), stream)
		}
	})
}
