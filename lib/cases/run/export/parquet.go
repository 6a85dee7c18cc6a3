package export

import (
	"io"

	"github.com/parquet-go/parquet-go"
)

// rowGroupBytes of text end a row group, which is held in memory until then.
const rowGroupBytes = 16 << 20

type parquetWriter struct {
	out   *parquet.GenericWriter[Row]
	batch []Row
	bytes int // in the current row group, roughly
}

// NewParquet returns a Writer of Parquet, which changes no value.
func NewParquet(w io.Writer) Writer {
	return &parquetWriter{out: parquet.NewGenericWriter[Row](w, parquet.Compression(&parquet.Snappy)), batch: make([]Row, 0, 256)}
}

func (p *parquetWriter) Write(row *Row) error {
	const smallCells = 256
	p.batch = append(p.batch, *row)
	p.bytes += smallCells
	for _, text := range []*string{row.Input, row.Expected, row.Output, row.Context, row.Tags, row.Metadata, row.Message} {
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
