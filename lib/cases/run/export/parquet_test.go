package export

import (
	"bytes"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestALongTextIsStoredOnceAndCompressed(t *testing.T) {
	text := strings.Repeat("long ", 200_000)
	var file bytes.Buffer
	w := NewParquet(&file)
	row := Row{Input: &text, Expected: &text, Output: &text, Context: &text, Tags: &text, Metadata: &text, Message: &text, Answer: &text, Value: &text}
	if err := w.Write(&row); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if file.Len() >= len(text) {
		t.Errorf("the file has %d bytes, enough for an uncompressed copy of the text", file.Len())
	}
	rows, err := parquet.Read[Row](bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil || len(rows) != 1 || *rows[0].Output != text {
		t.Errorf("%d rows were read back, or the text changed: %v", len(rows), err)
	}
}
