package export

import (
	"io"

	"github.com/parquet-go/parquet-go"
)

// rowGroupBytes of text end a row group, which is held in memory until then.
const rowGroupBytes = 16 << 20

// longColumns may hold text of any length.
var longColumns = []string{"input", "expected", "output", "context", "tags", "metadata", "message", "answer", "value"}

type parquetWriter struct {
	out   *parquet.GenericWriter[Row]
	batch []Row
	bytes int // in the current row group, roughly
}

// NewParquet returns a Writer of Parquet, which changes no value.
func NewParquet(w io.Writer) Writer {
	// Statistics copy a column's least and greatest value, whole and uncompressed, into each page's header and
	// the footer. Readers limit the size of both, and the footer stays in memory until the end.
	options := []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.DataPageStatistics(false)}
	for _, column := range longColumns {
		options = append(options, parquet.SkipPageBounds(column))
	}
	return &parquetWriter{out: parquet.NewGenericWriter[Row](w, options...), batch: make([]Row, 0, 256)}
}

func (p *parquetWriter) Write(row *Row) error {
	const smallCells = 256
	p.batch = append(p.batch, *row)
	p.bytes += smallCells
	for _, text := range []*string{row.Input, row.Expected, row.Output, row.Context, row.Tags, row.Metadata, row.Message, row.Answer, row.Value} {
		if text != nil {
			p.bytes += len(*text)
		}
	}
	if len(p.batch) < cap(p.batch) && p.bytes < rowGroupBytes {
		return nil
	}
	if err := p.writeBatch(); err != nil || p.bytes < rowGroupBytes {
		return err
	}
	p.bytes = 0
	return p.out.Flush()
}

func (p *parquetWriter) writeBatch() error {
	_, err := p.out.Write(p.batch)
	clear(p.batch)
	p.batch = p.batch[:0]
	return err
}

func (p *parquetWriter) Close() error {
	if err := p.writeBatch(); err != nil {
		return err
	}
	return p.out.Close()
}
