package parquet

import (
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

// emptyAllowed decodes no bytes to no bytes. For a version 2 page that holds only nulls
// some writers compress nothing at all, which the library's codecs take for damage.
type emptyAllowed struct{ compress.Codec }

func (c emptyAllowed) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

func codecs() (all []compress.Codec) {
	for _, kind := range []format.CompressionCodec{format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4, format.Lz4Raw} {
		all = append(all, emptyAllowed{pq.LookupCompressionCodec(kind)})
	}
	return all
}
