package bundle

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/input"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// Bundle is a stream that has been read to its end and verified, on local disk.
type Bundle struct {
	header
	profile  *profile.Profile
	dataset  *ingest.Prepared
	chunks   *scratch.File // an archive of the chunks' entries
	progress progress
	digest   ref.Digest
}

// Read verifies a whole stream, which messages call label, for import into owner.
// It writes only temporary files. Close the result.
func Read(ctx context.Context, stream io.Reader, label string, owner *blob.Owner, space *scratch.Space) (*Bundle, error) {
	decompressed, err := zstd.NewReader(categorised{stream}, zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decompressed.Close()
	b := &Bundle{}
	if err := b.read(ctx, newReader(decompressed), owner, space); err != nil {
		b.Close()
		explained := fault.KindOf(err).Errorf("%s: %w", label, err)
		if explained.Kind == fault.Corrupt {
			explained.Hint = "nothing was imported; copy the file again, or export the run again"
		}
		return nil, explained
	}
	return b, nil
}

// Close discards the temporary files.
func (b *Bundle) Close() {
	if b.dataset != nil {
		b.dataset.Close()
	}
	if b.chunks != nil {
		_ = b.chunks.Close()
	}
}

func (b *Bundle) layout() planformat.Layout {
	return planformat.Layout{Run: b.Run.ID, Cases: b.Dataset.CaseCount, ChunkSize: b.Run.ChunkSize}
}

func (b *Bundle) read(ctx context.Context, r *reader, owner *blob.Owner, space *scratch.Space) (err error) {
	if err := b.readHeader(r); err != nil {
		return err
	}
	if err := b.readConfiguration(r); err != nil {
		return err
	}
	if err := b.readDataset(ctx, r, owner, space); err != nil {
		return err
	}
	if err := b.spoolChunks(ctx, r, space); err != nil {
		return err
	}
	b.digest, err = r.finish()
	return err
}

func (b *Bundle) readHeader(r *reader) error {
	text, err := r.read(headerEntry, maxDocumentBytes)
	if err != nil {
		return err
	}
	var version struct{ Schema string }
	if json.Unmarshal(text, &version) == nil && version.Schema != schema {
		return fault.Unsupported.Errorf("its format is not %s", schema).WithHint("a later version of bobr may have written it")
	}
	if err := decodeJSON(headerEntry, text, &b.header); err != nil {
		return err
	}
	err = cmp.Or(b.Run.Check(), b.Dataset.Limits.Check())
	if naming := b.Dataset.Naming; naming != nil {
		err = cmp.Or(err, catalog.CheckName(naming.Name))
	}
	if b.Dataset.ID == uuid.Nil {
		err = errors.New("the dataset has no id")
	}
	if err != nil {
		return fault.Corrupt.Errorf("%s: %v", headerEntry, err)
	}
	return nil
}

// unstored describes content that has no place yet, for the decoders, which take only verified objects.
func unstored(name string, schema ref.Schema, content []byte) *ref.Verified {
	return ref.Describe("export", schema, content, func(ref.Digest) string { return name })
}

func (b *Bundle) readConfiguration(r *reader) error {
	text, err := r.read(configurationEntry, b.Dataset.Limits.Cap(ref.RunConfiguration))
	if err != nil {
		return err
	}
	c, err := planformat.DecodeConfiguration(unstored(configurationEntry, ref.RunConfiguration, text))
	if err != nil {
		return err
	}
	b.profile = c.Profile
	if planformat.HashesOf(c.Profile) != b.Run.Hashes || c.ChunkSize != b.Run.ChunkSize || !c.Dataset.Equal(b.Dataset.Identity) ||
		len(c.Profile.Scorecard.Gates) != len(b.Run.Scorecard.Gates) {
		return fault.Corrupt.Errorf("%s and %s disagree", headerEntry, configurationEntry)
	}
	return nil
}

// readDataset validates every case as an upload does, and recomputes the dataset's identities.
func (b *Bundle) readDataset(ctx context.Context, r *reader, owner *blob.Owner, space *scratch.Space) error {
	limits, pieces := b.Dataset.Limits, &datasetReader{archive: r}
	source, err := input.OpenDataset("-", input.Options{
		Stdin: pieces, Format: input.JSONL, RecordBytes: int(limits.Batch.MaxBytes), FieldsBytes: int(limits.SourceBytes), Scratch: space,
	})
	if err == nil {
		b.dataset, err = ingest.Prepare(ctx, source, owner, limits)
		_ = source.Close()
	}
	switch {
	case pieces.err != nil:
		return pieces.err
	case errors.Is(err, fault.Invalid) && !errors.Is(err, scratch.ErrQuota):
		return fault.Corrupt.Errorf("its dataset is damaged: %v", err)
	case err == nil && !b.dataset.Identity.Equal(b.Dataset.Identity):
		return fault.Corrupt.Errorf("its cases do not have its dataset's hash")
	}
	return err
}

// datasetReader joins the dataset's entries.
type datasetReader struct {
	archive *reader
	pieces  int
	piece   io.Reader
	err     error // of the stream, which explains any failure of the parser
}

func (d *datasetReader) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && d.err == nil {
		if d.piece == nil {
			var more bool
			if more, d.err = d.archive.has(datasetEntry(d.pieces)); !more {
				return 0, cmp.Or(d.err, io.EOF)
			}
			d.piece, _, d.err = d.archive.open(datasetEntry(d.pieces), math.MaxInt64) // the parser bounds each case
			d.pieces++
			continue
		}
		n, err = d.piece.Read(p)
		if errors.Is(err, io.EOF) {
			d.piece = nil
		} else if err != nil {
			d.err = unreadable(err)
		}
	}
	return n, d.err
}

func (b *Bundle) spoolChunks(ctx context.Context, r *reader, space *scratch.Space) (err error) {
	if b.chunks, err = space.Create(); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(b.chunks, 256<<10)
	spool := newWriter(buffered)
	r.copy = spool
	if err := b.eachChunk(ctx, r, &checker{bundle: b}); err != nil {
		return err
	}
	if _, err := spool.finish(); err != nil {
		return err
	}
	return buffered.Flush()
}
