package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxDepth bounds a schema's nesting, so that a row with JSON columns fits in a case.
const maxDepth = 60

// tooDeep looks at the schema before the library does, which takes memory for the
// square of its depth. A footer that cannot be read is left for the library to explain.
func tooDeep(file *io.SectionReader) bool {
	var tail [8]byte // the footer's length, and the magic
	end := file.Size() - int64(len(tail))
	_, err := file.ReadAt(tail[:], end)
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if err != nil || length > end {
		return false
	}
	data := make([]byte, length)
	_, _ = file.ReadAt(data, end-length)
	var footer struct {
		Schema []struct {
			Children int32 `thrift:"5,optional"`
		} `thrift:"2,required"`
	}
	_ = thrift.Unmarshal(new(thrift.CompactProtocol), data, &footer)

	var awaited []int32 // children yet to come, of each group above the element
	for _, element := range footer.Schema {
		for len(awaited) > 0 && awaited[len(awaited)-1] == 0 {
			awaited = awaited[:len(awaited)-1]
		}
		if len(awaited) > maxDepth {
			return true
		}
		if len(awaited) > 0 {
			awaited[len(awaited)-1]--
		}
		awaited = append(awaited, max(element.Children, 0))
	}
	return false
}
