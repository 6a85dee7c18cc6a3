package canon_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

func TestYAMLAsTheStandardReadsIt(t *testing.T) {
	for text, want := range map[string]string{
		"{text: How are you?}": `{"text":"How are you?"}`,
		`"a\/b"`:               `"a/b"`,
		"[?x]":                 `["?x"]`,
		"[! 12, 12]":           `["12",12]`,
		// Line breaks of YAML 1.1 alone, where the versions agree or only one reads the document.
		"a: 'x\u2028y'":             "{\"a\":\"x\u2028y\"}",
		"a: x \u2028y\u0085z\n":     "{\"a\":\"x \u2028y\u0085z\"}",
		"a: |\n  x\u2029y\n":        "{\"a\":\"x\u2029y\\n\"}",
		"a\u2028b: 1\na\uffe0: 2\n": "{\"a\u2028b\":1,\"a\uffe0\":2}",
		"a: 1\u2028b: 2":            `{"a":1,"b":2}`,
	} {
		if got, err := canon.ParseYAML([]byte(text)); string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestYAMLSlipsThatHaveOneMeaningAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"é: \"it\\'s\"\r\n🌍: [\"\\'\", 'a\\', b\\'c]\r\n": `{"é":"it's","🌍":["'","a\\","b\\'c"]}`,
		"a: \"#é\"# c\nb: [1]#c\nc: |# c\n  x\n":          `{"a":"#é","b":[1],"c":"x\n"}`,
		"# é\r\nops: [-, +, -]":                           `{"ops":["-","+","-"]}`,
	} {
		if got, err := canon.ParseYAML([]byte(text)); string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	long := "#" + strings.Repeat("x", 1<<20) + "\n" + strings.Repeat("- \"it\\'s\"\n", 100)
	if _, err := canon.ParseYAML([]byte(long)); !strings.HasPrefix(fault.HintOf(err), "throughout the file") {
		t.Errorf("past the limit on slips: got %v", err)
	}
}

func TestYAMLErrorsGiveTheTruePlaceAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		"- a\n- b\n- [secret, \"b\" c]\n":   "line 3, column 16: invalid YAML",
		"a: 1\nb: 'secret\nc: 2\n":          "a quoted scalar that starts on line 2",
		"a: 1\nb: é secret\x1b\n":           "line 2, column 12: invalid YAML: control characters",
		"a:\n\u00a0\u00a0b: secret\n":       "line 2, column 1: a no-break space (U+00A0) is part of this key",
		"{a:\u00a0secret}":                  "line 1, column 2: a no-break space (U+00A0) is part of this key",
		"a: 1\nb: *secret\n":                "line 2, column 4: invalid YAML: an alias has no anchor",
		"a: 1\nb: !secret{ x\n":             "line 2, column 11: invalid YAML: a tag cannot hold this character",
		"a: 1\nb:\u00a0secret\nc: 2\n":      "line 2 has a no-break space (U+00A0)",
		"a: 1\nb: 'secret \u2028 x'\n":      "line 2, column 12: a U+0085, U+2028 or U+2029",
		"a: x\u2028y\nb: \"\\U0010FFFC\"\n": "line 1, column 5: a U+0085, U+2028 or U+2029",
	} {
		_, err := canon.ParseYAML([]byte(text))
		if got := fmt.Sprint(err, " | ", fault.HintOf(err)); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestYAMLListsGiveTheirElementsPlaces(t *testing.T) {
	_, starts, err := canon.ParseYAMLList([]byte("base: &base {a: 1}\ncases:\n  - <<: *base\n    b: |\n      - c\n  -   *base\n"), "cases")
	if want := []canon.Position{{Line: 3, Column: 5}, {Line: 6, Column: 7}}; err != nil || !slices.Equal(starts, want) {
		t.Errorf("got %v, %v; want %v", starts, err, want)
	}
}

// Each line has a case of the YAML test suite as the record of a list, and the value that it should give.
func TestTheYAMLTestSuite(t *testing.T) {
	suite, err := os.ReadFile(testkit.Shared(t, "faults", "yaml-test-suite.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(suite) {
		c, err := canon.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		got, err := canon.ParseYAML(c.Get("yaml").Bytes())
		if id := c.Get("id").Text(); err != nil && (id == "2SXE" || id == "8XYN") {
			continue // the library refuses a colon or an emoji in the name of an anchor
		}
		if want := `[{"q":` + string(c.Get("q")) + `}]`; string(got) != want {
			t.Errorf("%s: %s got %s, %v; want %s", c.Get("id"), c.Get("yaml"), got, err, want)
		}
	}
}
