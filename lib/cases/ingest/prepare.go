// Package ingest takes a dataset from a file to a published catalog entry, and
// checks or prints what was published.
package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// Prepared is a dataset that has been validated in full and cut into batches, on local disk.
//
// Each batch's digest is taken from the same memory whose cases gave the
// identities. So an object that is read back equal to that digest holds those
// valid cases, and need not be parsed a second time.
type Prepared struct {
	Fields   dataset.Fields
	Identity dataset.Identity

	limits     ref.Limits
	batches    *scratch.File // one after another
	directory  *scratch.File // a spooledBatch for each, since their number has no bound
	batchCount int
}

// spooledBatch is an entry of the directory.
type spooledBatch struct {
	End, Size int32
	Digest    ref.Digest
}

// WithBatchBytes returns limits for batches of that size, keeping fewer of them in memory if they are large.
func WithBatchBytes(limits ref.Limits, size int64) ref.Limits {
	defaults := ref.DefaultLimits()
	limits.Batch.MaxBytes = size
	limits.ResidentBatchBytes = max(defaults.ResidentBatchBytes, size)
	limits.ResidentBatches = int(min(int64(defaults.ResidentBatches), limits.ResidentBatchBytes/max(1, size)))
	return limits
}

// Prepare reads all of source. It finds every fault that the input can have, for
// that owner, and writes only temporary files. Close the result.
func Prepare(ctx context.Context, source *pipeline.Source, owner *blob.Owner, limits ref.Limits) (_ *Prepared, err error) {
	if err := limits.Check(); err != nil {
		return nil, err
	}
	p := &Prepared{Fields: source.Fields, limits: limits}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.batches, err = source.Scratch.Create(); err != nil {
		return nil, err
	}
	p.batches.WriteBehind = owner.IsDirectory() // which flushes its whole file system
	if p.directory, err = source.Scratch.Create(); err != nil {
		return nil, err
	}
	if err := p.spool(ctx, source); err != nil {
		return nil, err
	}
	if err := p.checkMetadataFits(owner.Alias()); err != nil {
		return nil, fmt.Errorf("%s: %w", source.Label, err)
	}
	return p, nil
}

func (p *Prepared) spool(ctx context.Context, source *pipeline.Source) (err error) {
	batches, directory := bufio.NewWriterSize(p.batches, 32<<10), bufio.NewWriter(p.directory)
	batcher := datasetformat.NewBatcher(p.Fields.ID, p.limits.Batch, func(covered datasetformat.Range, batch []byte) error {
		p.batchCount++
		if _, err := batches.Write(batch); err != nil {
			return err
		}
		return binary.Write(directory, binary.NativeEndian, spooledBatch{int32(covered.End), int32(len(batch)), ref.Sum(batch)})
	})
	p.Identity, err = source.Scan(ctx, func(block *dataset.Block) error {
		for i := range block.Cases {
			if err := batcher.Add(&block.Cases[i]); err != nil {
				if _, large := errors.AsType[*datasetformat.Oversized](err); large {
					return fault.Invalid.Errorf("%v: %w", block.Place(i), err).WithHint("raise --batch-bytes, to at most 64 MiB")
				}
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return cmp.Or(batcher.Flush(), batches.Flush(), directory.Flush())
}

// checkMetadataFits lays the metadata out under an id of the same length as any other,
// so that an index or a manifest that cannot fit is found before the first write.
func (p *Prepared) checkMetadataFits(alias string) error {
	home := datasetformat.Home{Alias: alias, Prefix: keyPrefix(uuid.Nil)}
	_, _, err := p.putMetadata(home, func(slot datasetformat.Slot, schema ref.Schema, data []byte) (ref.Ref, error) {
		if limit := p.limits.Cap(schema); int64(len(data)) > limit {
			return ref.Ref{}, fault.Invalid.Errorf("its %s object would have %d bytes, but the limit is %d", slot.Kind, len(data), limit)
		}
		return home.Ref(slot, schema, ref.Digest{}, len(data)), nil
	})
	return err
}

func keyPrefix(id uuid.UUID) string { return "uploads/" + id.String() }

// eachBatch calls visit with every batch's slot, its reference under home and its place in the spool.
func (p *Prepared) eachBatch(home datasetformat.Home, visit func(slot datasetformat.Slot, reference ref.Ref, offset int64) error) error {
	directory := bufio.NewReader(p.directory.Reader())
	slot, offset := datasetformat.Slot{Kind: datasetformat.KindBatch}, int64(0)
	for range p.batchCount {
		var batch spooledBatch
		if err := binary.Read(directory, binary.NativeEndian, &batch); err != nil {
			return err
		}
		slot.Range = datasetformat.Range{Start: slot.End, End: int(batch.End)}
		if err := visit(slot, home.Ref(slot, ref.CaseBatch, batch.Digest, int(batch.Size)), offset); err != nil {
			return err
		}
		offset += int64(batch.Size)
	}
	return nil
}

// putMetadata puts the source fields, the index and the manifest, each before what refers to it.
func (p *Prepared) putMetadata(home datasetformat.Home, put datasetformat.Put) (reference ref.Ref, manifest *datasetformat.Manifest, err error) {
	manifest = &datasetformat.Manifest{Identity: p.Identity, BatchLimits: p.limits.Batch}
	slot := datasetformat.Slot{Kind: datasetformat.KindSource, Range: datasetformat.Range{End: 1}}
	if manifest.SourceFields, err = put(slot, ref.SourceFields, datasetformat.EncodeFields(p.Fields)); err != nil {
		return reference, nil, err
	}
	index := datasetformat.NewIndexBuilder(datasetformat.DatasetBatches, p.limits, put)
	if err := p.eachBatch(home, func(slot datasetformat.Slot, reference ref.Ref, _ int64) error {
		return index.Add(slot.Range, reference)
	}); err != nil {
		return reference, nil, err
	}
	if manifest.Batches, err = index.Finish(); err != nil {
		return reference, nil, err
	}
	slot = datasetformat.Slot{Kind: datasetformat.KindManifest, Range: datasetformat.Range{End: p.Identity.CaseCount}}
	reference, err = put(slot, ref.DatasetManifest, manifest.Encode())
	return reference, manifest, err
}

// Close discards the temporary files.
func (p *Prepared) Close() {
	for _, file := range []*scratch.File{p.batches, p.directory} {
		if file != nil {
			_ = file.Close()
		}
	}
}
