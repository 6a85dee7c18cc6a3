package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/input/parquet"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

func readRows(t testing.TB, data []byte) (rows []string, err error) {
	t.Helper()
	f, err := input.Open("-", input.Options{Stdin: bytes.NewReader(data)})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	table, err := parquet.Open(f)
	for c := new(feed.Chunk); err == nil; {
		if err = table.Next(c); errors.Is(err, io.EOF) {
			return rows, nil
		}
		for i := range c.Records {
			if again, err := canon.Parse(c.Text(i)); !bytes.Equal(again, c.Text(i)) {
				t.Fatalf("%s is not canonical: %v", c.Text(i), err)
			}
			rows = append(rows, string(c.Text(i)))
		}
	}
	return rows, err
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestValuesFromAnotherWriter(t *testing.T) {
	for name, want := range map[string][]string{
		"scalars": {
			`{"bytes":{"base64":"/wA="},"clock":"12:30:45.12","day":"2024-02-29","f16":1.5,"f32":0.10000000149011612,"f64":0.7,"flag":true,` +
				`"i64":9007199254740993,"i8":-128,"json":{"a":[],"b":1.5},"kind":"a","local":"2024-02-29T12:30:45.12","money":"12345678901234567890.10",` +
				`"nothing":null,"text":"café \"\n\u0000","u32":4294967295,"u64":18446744073709551615,"utc":"2024-02-29T12:30:45.12Z","uuid":"00000000-0000-0000-0000-000000000001"}`,
			`{"bytes":"plain","clock":"00:00:00","day":"1969-12-31","f16":-0.25,"f32":2.0,"f64":1e-7,"flag":false,` +
				`"i64":-9223372036854775808,"i8":null,"json":null,"kind":"a","local":null,"money":"-0.05",` +
				`"nothing":null,"text":null,"u32":0,"u64":0,"utc":null,"uuid":null}`,
		},
		"nested": {
			`{"answer":{"a":{"text":["x"]},"z":1},"by_name":{"a":null,"z":1},"by_number":{"10":"y","9":"x"},"lists":[[1,null],[],null,[2]],"turns":[{"parts":["a","b"],"role":"user"},null]}`,
			`{"answer":{"a":null,"z":null},"by_name":{},"by_number":null,"lists":[],"turns":[{"parts":[],"role":null}]}`,
			`{"answer":null,"by_name":null,"by_number":null,"lists":null,"turns":null}`,
			`{"answer":{"a":{"text":null},"z":2},"by_name":{"k":3},"by_number":{},"lists":[[3]],"turns":[]}`,
		},
		"int96": {`{"at":"2024-02-29T12:30:45.12","x":1.0}`},
	} {
		got, err := readRows(t, fixture(t, name))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestManyPagesAndGroupsFromAStream(t *testing.T) {
	type row struct {
		Words []string `parquet:"words"` // repeated, with no list around it
	}
	var (
		file bytes.Buffer
		want []string
	)
	w := pq.NewGenericWriter[row](&file, pq.PageBufferSize(4096), pq.MaxRowsPerRowGroup(700))
	for i := range 3000 {
		words := strings.Fields(strings.Repeat(fmt.Sprint(i, "-word "), i%50))
		if _, err := w.Write([]row{{words}}); err != nil {
			t.Fatal(err)
		}
		want = append(want, string(canon.MustMarshal(map[string]any{"words": words})))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	got, err := readRows(t, file.Bytes())
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

// omitEmpty compresses nothing to nothing, as some writers do.
type omitEmpty struct{ compress.Codec }

func (c omitEmpty) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestAPageOfNullsMayHaveNoCompressedData(t *testing.T) {
	type row struct {
		Value *float32 `parquet:"value"`
	}
	for _, codec := range []compress.Codec{&pq.Snappy, &pq.Gzip, &pq.Brotli, &pq.Zstd, &pq.Lz4Raw} {
		var file bytes.Buffer
		if err := pq.Write(&file, []row{{}}, pq.Compression(omitEmpty{codec}), pq.DataPageVersion(2)); err != nil {
			t.Fatal(err)
		}
		if got, err := readRows(t, file.Bytes()); err != nil || fmt.Sprint(got) != `[{"value":null}]` {
			t.Errorf("%v: got %s, %v", codec, got, err)
		}
	}
}

func TestNaNIsRefusedWithItsRow(t *testing.T) {
	_, err := readRows(t, fixture(t, "nan"))
	if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), `row 2: column "x": NaN`) {
		t.Errorf("got %v", err)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := fixture(t, "int96")
	for length := range data {
		if rows, err := readRows(t, data[:length]); !errors.Is(err, fault.Invalid) {
			t.Fatalf("%d bytes: got %v, %v", length, rows, err)
		}
	}
}

// Without checksums an altered byte may go unnoticed, but it must never crash the reader.
func TestAlteredBytesGiveRowsOrARefusal(t *testing.T) {
	data, step := fixture(t, "nested"), 7
	if testkit.Soak() {
		step = 1
	}
	for i := 0; i < len(data); i += step {
		data[i] ^= 0x15
		if _, err := readRows(t, data); err != nil && !errors.Is(err, fault.Invalid) {
			t.Errorf("byte %d: %v", i, err)
		}
		data[i] ^= 0x15
	}
}

// The input is a patch: given whole files, the fuzzer spends its time trying to shorten them.
func FuzzRead(f *testing.F) {
	var files [][]byte
	for i, name := range []string{"scalars", "nested", "int96"} {
		files = append(files, fixture(f, name))
		f.Add(uint8(i), uint16(20), uint32(1), uint16(300), uint8(0))
	}
	f.Fuzz(func(t *testing.T, file uint8, at uint16, word uint32, fromEnd uint16, mask uint8) {
		data := bytes.Clone(files[int(file)%len(files)])
		for i := range 4 {
			data[(int(at)+i)%len(data)] ^= byte(word >> (8 * i))
		}
		data[len(data)-1-int(fromEnd)%len(data)] ^= mask
		if _, err := readRows(t, data); err != nil && !errors.Is(err, fault.Invalid) {
			t.Fatalf("got an error of kind %s: %v", fault.KindOf(err), err)
		}
	})
}
