package input_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/feed"
)

// readList returns a document's records as an array, and the fields beside them.
func readList(text []byte, key string) (list, fields canon.Value, err error) {
	f, err := input.Open("-", input.Options{Stdin: bytes.NewReader(text)})
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	document, err := f.JSON(key)
	list = []byte{'['}
	for c := new(feed.Chunk); err == nil; {
		if err = document.Next(c); errors.Is(err, io.EOF) {
			return append(list, ']'), document.Fields, nil
		}
		for i := 0; i < len(c.Records) && err == nil; i++ {
			list, err = new(canon.Parser).Append(canon.AppendComma(list), c.Text(i))
		}
	}
	return nil, nil, err
}

// Streaming a document must accept what parsing it whole does, and nothing else.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"z":1,"k":[{"a":"]\""},2 ,[]],"a":{}}`, `{"k":[],"k":[]}`, `{"k":[1,]}`, `{"\u006b":[true]} `, `{"k":[1]`, `{"k":{}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = append([]byte(" "), text...)
		if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > 120 {
			return // the limits on nesting differ
		}
		whole, wholeErr := canon.Parse(text)
		list, fields, err := readList(text, "k")
		if (err == nil) != (wholeErr == nil && whole.Get("k").Kind() == canon.Array) {
			t.Fatalf("%q: streamed %v, whole %v", text, err, wholeErr)
		}
		for name, value := range whole.Members() {
			got := fields.Get(string(name))
			if string(name) == "k" {
				got = list
			}
			if err == nil && !bytes.Equal(got, value) {
				t.Fatalf("%q: %s is %s, want %s", text, name, got, value)
			}
		}
	})
}

func TestTokensSplitAtTheEndOfAChunk(t *testing.T) {
	const tail = `12345 , "a\\\"b",{"c":[null]}],"name":123}`
	for margin := range len(tail) + 2 {
		text := `{"k":[` + strings.Repeat(" ", feed.ChunkBytes-6-margin) + tail
		list, fields, err := readList([]byte(text), "k")
		if string(list) != `[12345,"a\\\"b",{"c":[null]}]` || string(fields) != `{"name":123}` {
			t.Errorf("margin %d: got %s, %s, %v", margin, list, fields, err)
		}
	}
}

func TestNamesLoseOnlyTheirExtensions(t *testing.T) {
	for path, want := range map[string]string{
		"a/HumanEval.jsonl.gz": "HumanEval jsonl", "squad-v1.1.JSON": "squad-v1.1 json", "mmlu.anatomy.csv.zst": "mmlu.anatomy csv",
		"data.dat": "data ", "v1.2": "v1.2 ", ".csv": ".csv ", "x.ndjson.txt": "x jsonl",
	} {
		if stem, format := input.SplitName(path); stem+" "+string(format) != want {
			t.Errorf("%s: got %q, %q", path, stem, format)
		}
	}
}
