package canon_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	const want = "{\"a\":[1,\"é🌍\ufffd\"]}"
	for name, clean := range map[string]string{
		"f.json": "{\n\t\"a\": [1, \"é🌍\ufffd\"]\n}\n", "f.YML": "a:\n  - 1\n  - é🌍\ufffd\n", "f.yaml": "{a: [1, é🌍\ufffd]}",
		"versioned.yaml": "# c\n%YAML 1.2\n---\na: [1, é🌍\ufffd]",
		"json":           " " + want, "yaml": "# note\na: [1, é🌍\ufffd]",
	} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for _, saved := range []string{clean, crlf, "\ufeff" + crlf, utf16(t, unicode.LittleEndian, crlf), utf16(t, unicode.BigEndian, clean)} {
			if got, err := canon.ReadDocument(strings.NewReader(saved), name, 100); string(got) != want {
				t.Errorf("%s saved as %q: got %s, %v", name, saved, got, err)
			}
		}
	}
}

func TestBadDocumentsAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		" \r\n":                             "f is empty",
		strings.Repeat(" ", 101):            "f is larger than the limit of 100 bytes",
		"a: 1\nb: caf\xe9\n":                "f: line 2, column 7: the text is not valid UTF-8",
		"\xff\xfea\x00:\x00 \x00\x00\xd8":   "f: line 1, column 4: the text is not valid UTF-8",
		"a: 1\n---\nb: 2\n":                 "a second YAML document",
		"a: 1\nb: 2\na: 3\n":                "f: line 3, column 1: this key is repeated",
		"a: 1\n b: 2\n":                     "f: line 2, column 3: invalid YAML",
		"a: &a {<<: *a}":                    "an alias refers to itself",
		"a: 1\nb: 'so\u0085on'\n":           "f: line 2, column 7: a U+0085",
		"a: x *bold*\nb: *bold text\n":      "f: line 2, column 4: invalid YAML: an alias has no anchor before it",
		"a: {<<: 1}":                        "<< merges only a mapping",
		"a: {<<: {b: 1}, c: 1, <<: {d: 1}}": "this key is repeated",
	} {
		_, err := canon.ReadDocument(strings.NewReader(text), "f", 100)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestYAMLMergesOwnKeysThenEarlierOnes(t *testing.T) {
	got, err := canon.ParseYAML([]byte("- &a {x: a, y: a}\n- &b {y: b, z: b}\n- {<<: [*a, *b], x: own}\n"))
	if want := `,{"x":"own","y":"a","z":"b"}]`; !bytes.HasSuffix(got, []byte(want)) {
		t.Errorf("got %s, %v; want it to end in %s", got, err, want)
	}
}

func TestYAMLExpansionIsBounded(t *testing.T) {
	for _, shape := range []string{"[%s]", "{<<: [%s]}"} {
		text := "l0: &l0 {}\n"
		for i := range 12 {
			text += fmt.Sprintf("l%d: &l%[1]d %s\n", i+1, fmt.Sprintf(shape, strings.Repeat(fmt.Sprintf("*l%d,", i), 10)))
		}
		if _, err := canon.ParseYAML([]byte(text)); err == nil || !strings.Contains(err.Error(), "expands to more than 256 MiB") {
			t.Errorf("%s: got %v", shape, err)
		}
	}
	for depth, valid := range map[int]bool{127: true, 128: false} {
		if _, err := canon.ParseYAML([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))); (err == nil) != valid {
			t.Errorf("depth %d: got %v", depth, err)
		}
	}
}

func FuzzParseYAML(f *testing.F) {
	for _, v := range readVectors(f, "testdata/yaml.jsonl") {
		f.Add([]byte(v.Input))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := canon.ParseYAML(text)
		if err != nil {
			return
		}
		if again, err := canon.Parse(got); !bytes.Equal(again, got) {
			t.Fatalf("%q gave %s, which is not canonical: %s, %v", text, got, again, err)
		}
	})
}

func TestAStreamIsReadWholeUpToItsLimit(t *testing.T) {
	for _, size := range []int{0, 1, 4095, 4096, 4097, 4098, 8195, 100_000} {
		want := strings.Repeat("0123456", size)[:size]
		for _, limit := range []int{size, size + 1, 1 << 20} {
			if got, err := canon.ReadText(strings.NewReader(want), "f", int64(limit)); err != nil || string(got) != want {
				t.Errorf("%d bytes under a limit of %d: got %d, %v", size, limit, len(got), err)
			}
		}
		if _, err := canon.ReadText(strings.NewReader(want+"x"), "f", int64(size)); err == nil {
			t.Errorf("the limit of %d let one more byte pass", size)
		}
	}
}
