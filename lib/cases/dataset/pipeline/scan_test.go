package pipeline_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	idField = `"dataset_id":"00000000-0000-4000-8000-000000000000"`
	header  = `{"schema":"vigilo/dataset-upload/v1","fields":{` + idField + `}}` + "\n"
)

func caseText(i int, input string) string {
	return fmt.Sprintf(`{"task_type":"t","input":%s,"id":"00000000-0000-4000-9000-%012x"}`, input, i)
}

// manyCases are enough for several chunks, with text that looks like structure.
func manyCases(count int) []string {
	cases := make([]string, count)
	for i := range cases {
		cases[i] = caseText(i, fmt.Sprintf(`{"n":%d.50,"text":"%s"}`, i, strings.Repeat(`],\"} é\u2028\\`, i%9)))
	}
	return cases
}

func jsonl(cases ...string) string { return header + strings.Join(cases, "\n") + "\n" }

func compress(t *testing.T, text string, writer func(io.Writer) io.WriteCloser) string {
	t.Helper()
	var packed bytes.Buffer
	w := writer(&packed)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return packed.String()
}

func gzipped(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }

func zstded(w io.Writer) io.WriteCloser {
	encoder, _ := zstd.NewWriter(w)
	return encoder
}

func TestGoldenIdentities(t *testing.T) {
	read := func(extension string) string {
		data, err := os.ReadFile(testkit.Shared(t, "vectors", "cases", "golden", "dataset-identity."+extension))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	var golden struct {
		identities
		Blobs []struct{ Hash string }
	}
	if err := json.Unmarshal([]byte(read("expected.json")), &golden); err != nil {
		t.Fatal(err)
	}
	for _, blob := range golden.Blobs {
		golden.CaseHashes, golden.CaseCount = append(golden.CaseHashes, blob.Hash), golden.CaseCount+1
	}
	for _, format := range []input.Format{input.JSON, input.YAML} {
		for _, told := range []input.Format{format, ""} {
			got, err := scanText(t, read(string(format)), input.Options{Format: told})
			if diff := cmp.Diff(&golden.identities, got); diff != "" {
				t.Errorf("%s: %v\n%s", format, err, diff)
			}
		}
	}
}

func TestEveryWayOfSavingGivesOneIdentity(t *testing.T) {
	cases := manyCases(9000)
	plain := jsonl(cases...)
	want, err := scanText(t, plain, input.Options{})
	if err != nil || want.CaseCount != len(cases) {
		t.Fatal(err)
	}
	document := "{\n\"cases\": [\n  " + strings.Join(cases, " ,\n  ") + "\n],\n" + idField + "\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(document)
	for name, text := range map[string]string{
		"BOM, CRLF, blank lines": "\ufeff\r\n" + strings.ReplaceAll(plain, "\n", "\r\n \r\n"),
		"CR":                     strings.ReplaceAll(plain, "\n", "\r"),
		"no final newline":       strings.TrimSpace(plain),
		"gzip in two members":    compress(t, plain[:1000], gzipped) + compress(t, plain[1000:], gzipped),
		"zstd":                   compress(t, plain, zstded),
		"cases first":            document,
		"cases last, one line":   "{" + idField + `,"cases":[` + strings.Join(cases, ",") + "]}",
		"UTF-16 in gzip":         compress(t, utf16, gzipped),
		"YAML":                   "cases:\n- " + strings.Join(cases, "\n- ") + "\n" + idField[:13] + " " + idField[13:],
	} {
		if got, err := scanText(t, text, input.Options{}); !cmp.Equal(want, got) {
			t.Errorf("%s: another identity, or %v", name, err)
		}
	}
}

func TestBadInputIsRefusedWithItsPlace(t *testing.T) {
	cases := manyCases(40000)
	good := jsonl(cases...)
	pretty := func(last string) string {
		return "{\"cases\": [\n" + strings.Join(cases[:9000], ",\n") + ",\n" + last + "\n],\n" + idField + "}"
	}
	for _, c := range []struct{ text, want string }{
		{good + `{"é":"secret",}` + "\n" + cases[0], "stdin: line 40002, column 15: expected a member name"},
		{good + caseText(3, "1"), "line 40002, column 1: the id is repeated: the case at line 5, column 1"},
		{jsonl(caseText(0, "1e400")), "line 2, column 26: a number is too large"},
		{jsonl(caseText(0, `"secret\ud800"`)), "line 2, column 33: a string holds half of a surrogate pair"},
		{jsonl(caseText(0, `"`+strings.Repeat("secret", 2<<20)+`"`)), "line 2, column 1: the record is larger than the limit of 8388608 bytes"},
		{jsonl(caseText(0, "["+strings.Repeat("1e15,", 1<<19)+"0]")), "line 2, column 1: the case is larger than the limit"},
		{compress(t, good, gzipped)[:50000], "the gzip data is truncated"},
		{compress(t, good, zstded)[:20000], "the zstd data is truncated"},
		{pretty(caseText(-1, "1")), "line 9002, column 1: the case's id is not a UUID"},
		{pretty(`{"input": [1}, {"id": 2}`), "line 9002, column 13: expected ',' or ']'"},
		{pretty(`{"input": {"secret}`), "line 9002, column 20: a string holds a raw line break"},
		{pretty(cases[9000])[:700000], "the JSON text ends too early"},
		{pretty(cases[9000]) + "{}", "unexpected text after the JSON value"},
		{`{"cases":[],` + idField + `,"cases":[]}`, "this member name is repeated"},
		{idField[:13] + " " + idField[13:] + "\ncases:\n- " + cases[0] + "\n- {id: 1}\n", "line 4, column 3: the case's id must be a UUID, not an integer"},
		{"cases: []\n" + strings.Repeat("#\n", 8<<20), "larger than the limit of 16 MiB for YAML"},
		{"", "stdin is empty"},
		{header, "has no cases"},
		{"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "a Git LFS pointer"},
	} {
		_, err := scanText(t, c.text, input.Options{})
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v; want %s", err, c.want)
		}
	}
}

func TestScratchQuotaIsEnforced(t *testing.T) {
	_, err := scanText(t, jsonl(manyCases(40000)...), input.Options{Scratch: &scratch.Space{Quota: 1000}})
	if err == nil || !strings.Contains(err.Error(), "more than 1000 bytes of temporary files") {
		t.Errorf("got %v", err)
	}
}

func TestScanEndsWhileItsPipeIsStillOpen(t *testing.T) {
	refusal := errors.New("refused")
	for _, want := range []error{refusal, context.Canceled} {
		stalled, feed := io.Pipe()
		source, err := input.OpenDataset("-", input.Options{Stdin: io.MultiReader(strings.NewReader(jsonl(manyCases(9000)...)), stalled)})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		_, err = source.Scan(ctx, func(*dataset.Block) error {
			if errors.Is(want, context.Canceled) {
				cancel()
				return nil
			}
			return refusal
		})
		cancel()
		if !errors.Is(errors.Join(err, feed.Close(), source.Close()), want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestStoredCasesMustBeCanonical(t *testing.T) {
	var b dataset.Block
	if err := b.AddStored([]byte(caseText(0, "1"))); err == nil {
		t.Error("a case with unsorted members passed")
	}
	if err := b.AddStored([]byte(`{"id":"00000000000040009000000000000000","input":1,"task_type":"t"}`)); err != nil {
		t.Error(err)
	}
}

func TestUUIDsHaveFourSpellings(t *testing.T) {
	const id = "00000000-0000-4000-9000-0000000000cd"
	for text, valid := range map[string]bool{
		id: true, "{" + id + "}": true, "urn:uuid:" + id: true, strings.ToUpper(strings.ReplaceAll(id, "-", "")): true,
		"[" + id + "]": false, "URN:UUID:" + id: false, id[1:]: false, "": false,
	} {
		if parsed, ok := dataset.ParseUUID([]byte(text)); ok != valid || ok && string(dataset.AppendUUID(nil, parsed)) != id {
			t.Errorf("%q: got %v, %v", text, parsed, ok)
		}
	}
}
