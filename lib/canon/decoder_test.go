package canon_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/canon"
)

func problemsOf(t *testing.T, text string) (lines []string, count int) {
	t.Helper()
	v, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var d canon.Decoder
	top := d.Start(v).Object()
	canon.NonEmptyList(top.Get("steps"), func(f canon.Field) string {
		step := f.Object()
		defer step.Done()
		step.Get("tries").Or("1").Int(1, 9)
		return step.Get("name").NotBlank()
	})
	top.Done()
	problems, count := d.Problems()
	for _, problem := range problems {
		lines = append(lines, problem.Error())
	}
	return lines, count
}

func TestDecoderReportsEachMistakeOnce(t *testing.T) {
	for text, want := range map[string][]string{
		`{"steps":[{"name":"a"}]}`: nil,
		`3`:                        {"expected an object, found an integer"},
		`{"steps":{}}`:             {"$.steps: expected an array, found an object"},
		`{"steps":[]}`:             {"$.steps: must not be empty"},
		`{"steps":[{"name":1},{"name":" ","tries":10},null,{"nme":"a"}],"z":0}`: {
			`unknown member "z"`,
			"$.steps[0].name: expected a string, found an integer",
			"$.steps[1].tries: expected an integer from 1 to 9",
			"$.steps[1].name: must not be blank",
			"$.steps[2]: expected an object, found null",
			`$.steps[3]: unknown member "nme"`,
			`$.steps[3]: missing member "name"`,
		},
	} {
		got, _ := problemsOf(t, text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestDecoderCountsWhatItDoesNotList(t *testing.T) {
	lines, count := problemsOf(t, `{"a":0,"steps":[`+strings.Repeat(`{"x":0},`, 99)+`{"x":0}]}`)
	if len(lines) != canon.MaxProblems || count != 201 || lines[0] != `unknown member "a"` {
		t.Errorf("got %d problems: %q", count, lines)
	}
}
