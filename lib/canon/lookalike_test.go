package canon_test

import (
	"fmt"
	"strings"
	"testing"

	"bobr/lib/canon"
)

func TestJSONErrorsNameALookalike(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\":\u00a01}":  "column 6: expected a JSON value, found a no-break space (U+00A0)",
		"{“a”:1}":          "expected a member name, found a typographic quote (U+201C)",
		"{\"a\"：1}":        "expected ':', found a full-width character (U+FF1A)",
		"[1,\u200b2]":      "found an invisible character (U+200B)",
		"[−1]":             "found a typographic dash (U+2212)",
		"\ufeff1":          "found a byte order mark (U+FEFF)",
		"{\"a\":1}\u3000 ": "unexpected text after the JSON value: a typographic space (U+3000)",
		"[é]":              "expected a JSON value",
	} {
		if _, err := canon.Parse([]byte(text)); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
