package canon_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

func TestJSONTestSuite(t *testing.T) {
	file, err := os.Open(testkit.Shared(t, "vectors", "json", "JSONTestSuite.tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	tried := 0
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		text, readErr := io.ReadAll(archive)
		if err = errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		name := path.Base(entry.Name)
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		tried++
		valid := name[0] == 'y' && !strings.HasPrefix(name, "y_object_duplicated_key")
		if _, err := canon.Parse(text); (err == nil) != valid {
			t.Errorf("%s: got %v", name, err)
		}
		checkAgainstLibrary(t, text)
	}
	if tried != 281 {
		t.Errorf("tried %d files, want 281", tried)
	}
}

// slowCanonical writes what encoding/json decoded, sharing no code with the parser.
func slowCanonical(v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, slowCanonical(name)+":"+slowCanonical(v[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, element := range v {
			parts = append(parts, slowCanonical(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case string:
		for _, r := range v {
			if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
				parts = append(parts, `\`+`"\bfnrt`[i:i+1])
			} else if r < ' ' {
				parts = append(parts, fmt.Sprintf(`\u%04x`, r))
			} else {
				parts = append(parts, string(r))
			}
		}
		return `"` + strings.Join(parts, "") + `"`
	case json.Number:
		return slowNumber(string(v))
	case bool:
		return strconv.FormatBool(v)
	}
	return "null"
}

func slowNumber(literal string) string {
	if literal != "-0" && !strings.ContainsAny(literal, ".eE") {
		return literal
	}
	f, _ := strconv.ParseFloat(literal, 64)
	digits, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	if exponent, _ := strconv.Atoi(power); exponent < -5 || exponent > 15 {
		return fmt.Sprintf("%se%+d", digits, exponent)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// rebuild writes v again from what its methods give.
func rebuild(dst []byte, v canon.Value) []byte {
	switch v.Kind() {
	case canon.Object:
		dst = append(dst, '{')
		for name, value := range v.Members() {
			dst = rebuild(canon.AppendName(dst, name), value)
		}
		return append(dst, '}')
	case canon.Array:
		dst = append(dst, '[')
		for _, element := range v.Elements() {
			dst = rebuild(canon.AppendComma(dst), element)
		}
		return append(dst, ']')
	case canon.Text:
		return canon.AppendString(dst, v.Text())
	default:
		return append(dst, v...)
	}
}

func checkAgainstLibrary(t testing.TB, text []byte) {
	t.Helper()
	got, err := canon.Parse(text)
	if valid := json.Valid(text) && utf8.Valid(text); err != nil {
		stricter := slices.ContainsFunc([]string{"repeated", "surrogate", "64-bit", "nest"}, func(word string) bool {
			return strings.Contains(err.Error(), word)
		})
		if valid && !stricter {
			t.Fatalf("%q: refused: %v", text, err)
		}
		return
	} else if !valid {
		t.Fatalf("%q: accepted as %s", text, got)
	}
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatal(err)
	}
	again, _ := canon.Parse(got)
	if want := slowCanonical(decoded); string(got) != want || string(again) != want || string(rebuild(nil, got)) != want {
		t.Fatalf("%q: got %s, then %s, rebuilt %s; want %s", text, got, again, rebuild(nil, got), want)
	}
	if value := bytes.TrimSpace(text); canon.Extent(append(slices.Clip(value), ",1"...)) != len(value) {
		t.Fatalf("%q: wrong extent", text)
	}
}

func FuzzParse(f *testing.F) {
	for _, v := range readVectors(f, "testdata/canonical-json.jsonl") {
		f.Add([]byte(v.Input))
	}
	f.Add([]byte(`{"z":"` + strings.Repeat(`prose é\n\u00e9 🌍`, 12) + `","a":[1.50,{"y":0,"x":"\\"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) { checkAgainstLibrary(t, text) })
}

// Strings are scanned many bytes at a time, so every oddity is tried at every offset.
func TestStringsAtEveryOffset(t *testing.T) {
	oddities := []string{`\n`, `\"`, `\\`, `\/`, `\u0041`, `\ud83c\udf0d`, "é", "€", "🌍", "\x7f", " !#[]", `"`, `\`, "\n", "\x00", "\x1f", "\x80", "\xe2\x82", "\xed\xa0\x80"}
	for _, oddity := range oddities {
		for before := range 70 {
			for _, after := range []int{0, 1, 7, 15, 16, 33} {
				checkAgainstLibrary(t, []byte(`["`+strings.Repeat("a", before)+oddity+strings.Repeat("b", after)+`",1]`))
			}
		}
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		for range 100 {
			literal := rapid.StringMatching(`-?(0|[1-9][0-9]{0,17})\.0{0,7}[0-9]{1,17}0{0,3}([eE][-+]?[0-9]{1,2})?`).Draw(r, "literal")
			checkAgainstLibrary(t, []byte(literal))
			if f := rapid.Float64().Draw(r, "float"); !math.IsInf(f, 0) {
				checkAgainstLibrary(t, strconv.AppendFloat(nil, f, 'e', -1, 64))
			}
		}
	})
}

func TestErrorsGiveThePlaceButNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"é\": secret}":                  "line 2, column 7: expected a JSON value",
		`{"secret":1,"b":2,"secret":3}`:       "line 1, column 19: this member name is repeated",
		`["secret", NaN]`:                     "line 1, column 12: NaN and Infinity",
		`["secret",]`:                         "no comma after the last item",
		`{'secret':1}`:                        "double quotes",
		`["secret`:                            "ends too early",
		"[\"secret\xff\"]":                    "line 1, column 9: the text is not valid UTF-8",
		`["secret", 12345678901234567890123]`: "line 1, column 12: an integer is outside",
	} {
		_, err := canon.Parse([]byte(text))
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestParserListsMembersAndReusesItsMemory(t *testing.T) {
	var (
		p   canon.Parser
		out []byte
	)
	text := []byte(`{"b": {"y":1,"x":2}, "a": [1.50], "c": "\u00e9"}`)
	allocations := testing.AllocsPerRun(10, func() {
		out, _ = p.Append(append(out[:0], "before"...), text)
		p.Members()
	})
	if got := fmt.Sprintf("%s", p.Members()); got != `[{a [1.5]} {b {"x":2,"y":1}} {c "é"}]` || allocations > 0 {
		t.Errorf("got %s with %v allocations", got, allocations)
	}
	if out, err := p.Append(out[:6], []byte(`[{"a":1}]`)); err != nil || len(p.Members()) > 0 || string(out) != `before[{"a":1}]` {
		t.Errorf("an array gave %s, %v and members %s", out, err, p.Members())
	}
}

func TestMembersOfLargeObjectsAreSorted(t *testing.T) {
	name := rapid.StringMatching(`(shared-prefix-of-some-length|shared-p)?[ab"\\\n\x00é#]{0,10}`)
	rapid.Check(t, func(r *rapid.T) {
		text := []byte{'{'}
		names := rapid.SliceOfNDistinct(name, 40, 300, rapid.ID).Draw(r, "names")
		for _, name := range names {
			text = append(canon.AppendName(text, name), '0')
		}
		if _, err := canon.Parse(append(text, '}')); err != nil {
			r.Fatal(err)
		}
		checkAgainstLibrary(t, append(text, '}'))
		if _, err := canon.Parse(append(canon.AppendName(text, names[7]), "0}"...)); err == nil {
			r.Fatal("a repeated name was accepted")
		}
	})
}
