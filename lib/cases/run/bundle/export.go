package bundle

import (
	"context"
	"encoding/json"
	"io"
	"reflect"
	"slices"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Exported describes a stream that was written whole.
type Exported struct {
	Run     uuid.UUID         `json:"run_id"`
	Status  catalog.RunStatus `json:"status"`
	Dataset uuid.UUID         `json:"dataset"`
	Digest  string            `json:"digest"`
}

// Export writes a run to out, from verified objects only. After a failure the stream lacks
// its digest, so no import takes it. A run that is being worked is exported as far as each chunk is.
func Export(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, out io.Writer) (Exported, error) {
	h, upload, err := readHeader(ctx, c, run)
	if err != nil {
		return Exported{}, err
	}
	compressed, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
	if err != nil {
		return Exported{}, err
	}
	defer compressed.Reset(io.Discard) // which waits for its writes, and adds none
	e := &exporter{ctx: ctx, catalog: c, storage: storage, run: run, archive: newWriter(compressed)}
	if err := e.writeAll(h, upload.Entry); err != nil {
		return Exported{}, err
	}
	digest, err := e.archive.finish()
	if err != nil {
		return Exported{}, err
	}
	return Exported{run.ID, run.Status, run.Dataset, digest.String()}, compressed.Close()
}

func readHeader(ctx context.Context, c *catalog.Catalog, run catalog.Run) (h header, upload catalog.Upload, err error) {
	if upload, err = c.Upload(ctx, run.Dataset); err != nil {
		return h, upload, err
	}
	h = header{Schema: schema, Dataset: datasetHeader{ID: upload.ID, Identity: upload.Identity, Limits: upload.Limits, Creation: upload.Creation}}
	if h.Dataset.Naming, err = c.LastNaming(ctx, upload.ID); err != nil {
		return h, upload, err
	}
	h.Run, err = c.RunState(ctx, run)
	return h, upload, err
}

type exporter struct {
	ctx     context.Context
	catalog *catalog.Catalog
	storage *blob.Storage
	run     catalog.Run
	archive *writer

	queue       []queued
	queuedBytes int64
}

// queued is an entry that waits for its batch. Its content is given, or that of an object.
type queued struct {
	name    string
	content []byte
	object  ref.Ref
}

func (e *exporter) writeAll(h header, entry catalog.Entry) error {
	p, err := plan.Open(e.ctx, e.catalog, e.storage, e.run)
	if err != nil {
		return err
	}
	configuration, err := p.Configuration(e.ctx)
	if err != nil {
		return err
	}
	if err := e.addJSON(headerEntry, h); err != nil {
		return err
	}
	if err := e.add(queued{name: configurationEntry, content: configuration}); err != nil {
		return err
	}
	if err := e.writeDataset(entry); err != nil {
		return err
	}
	task := observe.Start(e.ctx, "export results", int64(e.run.CaseCount), 0)
	defer task.Done()
	err = e.catalog.ChunkStates(e.ctx, e.run.ID, func(s catalog.ChunkState) error {
		task.Add(int64(e.run.Layout().Place(s.Index).Range().Len()), 0)
		return e.addChunk(s)
	})
	if err != nil {
		return err
	}
	if err := e.flush(); err != nil {
		return err
	}
	return e.checkUnchanged()
}

// checkUnchanged refuses chunks that were read after a change which the header does not have.
func (e *exporter) checkUnchanged() error {
	now, err := e.catalog.Run(e.ctx, e.run.ID)
	if err != nil {
		return err
	}
	if (now.Status == catalog.RunCancelled) != (e.run.Status == catalog.RunCancelled) || !reflect.DeepEqual(now.Evaluator, e.run.Evaluator) {
		return fault.Busy.Errorf("run %s was cancelled, or got its first worker, during the export", e.run.ID).WithHint("run the same command again")
	}
	return nil
}

func (e *exporter) writeDataset(entry catalog.Entry) error {
	if err := e.flush(); err != nil {
		return err
	}
	d, err := stored.Open(e.ctx, e.storage, entry)
	if err != nil {
		return err
	}
	pieces := 0
	return ingest.Cat(e.ctx, d, func(lines []byte) error {
		pieces++
		return e.archive.add(datasetEntry(pieces-1), lines)
	})
}

func (e *exporter) addChunk(s catalog.ChunkState) error {
	h := chunkHeader{Status: s.Status, Recoveries: int32(s.Recoveries), Crashes: int32(s.Crashes), Given: len(s.Given)}
	var entries []queued
	objects := s.Given
	if r := s.Record; r != nil {
		if len(r.Cases) > maxResultsBytes {
			return fault.Invalid.Errorf("the results of chunk %d have %d bytes, but an export holds at most %d", s.Index, len(r.Cases), maxResultsBytes)
		}
		h.Tally, h.Digest, h.Outputs = r.Tally, r.Digest, len(r.Outputs)
		entries, objects = []queued{{name: resultsEntry(s.Index), content: r.Cases}}, slices.Concat(r.Outputs, s.Given)
	}
	for n, object := range objects {
		entries = append(entries, queued{name: objectEntry(s.Index, n), object: object})
	}
	err := e.addJSON(chunkEntry(s.Index), h)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = e.add(entries[i])
	}
	return err
}

func (e *exporter) addJSON(name string, document any) error {
	text, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return e.add(queued{name: name, content: append(text, '\n')})
}

func (e *exporter) add(entry queued) error {
	const entriesPerObject = 3 // a chunk's header and results come with it
	size := int64(len(entry.content)) + entry.object.Size
	if len(e.queue) == entriesPerObject*batchObjects || e.queuedBytes+size > batchBytes {
		if err := e.flush(); err != nil {
			return err
		}
	}
	e.queue, e.queuedBytes = append(e.queue, entry), e.queuedBytes+size
	return nil
}

// flush reads the queue's objects together, and then writes its entries in order.
func (e *exporter) flush() error {
	queue := e.queue
	e.queue, e.queuedBytes = nil, 0
	owner, err := e.storage.Owner(e.run.Alias)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(e.ctx)
	for i := range queue {
		if queue[i].object.Size == 0 {
			continue
		}
		group.Go(func() error {
			object, err := owner.Read(ctx, queue[i].object, e.run.Limits)
			if err == nil {
				queue[i].content = object.Bytes()
				object.Close()
			}
			return err
		})
	}
	err = group.Wait()
	for i := 0; i < len(queue) && err == nil; i++ {
		err = e.archive.add(queue[i].name, queue[i].content)
	}
	return err
}
