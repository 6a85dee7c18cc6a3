package result

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
)

func TestLinesThatNameNoCaseAreOnlyRefused(t *testing.T) {
	newSheet := sheets(t, 1)
	for _, c := range [][2]string{
		{"secret\n", "line 1: not a JSON result"},
		{`["secret"]`, "not an array"},
		{`{"case_id":"secret","value":1}`, "case_id must be"},
		{`{"case_id":"00000000-0000-4000-9000-000000000003","value":1}`, "not in this chunk"},
		{"\n" + strings.Repeat(" ", MaxLineBytes+1), "line 2: longer than 8 MiB"},
		{`working on {` + case2 + `,"source":{"value":"secret"}}` + "\n", "not a JSON result"},
		{`{` + case2 + `,"output":"secret","val`, "not a JSON result"},
	} {
		s := newSheet()
		if got := read(t, s, c[0]); !strings.Contains(got, c[1]) || strings.Contains(got, "secret") || s.Changed() {
			t.Errorf("%.120s\ngave %q, want %q", c[0], got, c[1])
		}
	}
}

func TestAFaultyLineIsItsCasesErrorAndKeepsItsOutput(t *testing.T) {
	const paid = `"output":"secret","usage":{"cost":0.5}`
	newSheet := sheets(t, 1)
	for _, c := range [][2]string{
		{`{` + case2 + `,"value":NaN,` + paid + `}`, "not a JSON result"},
		{`.{` + paid + `,` + case2 + `,"value":1}`, "not a JSON result"},
		{`{` + case2 + `,"value":1,"value":2,` + paid + `}`, "not a JSON result"},
		{`{'case_id': '00000000-0000-4000-9000-000000000002', 'value': True, 'output': 'secret', "usage": {"cost": 0.5}}`, "not a JSON result"},
		{`{` + case2 + `,"message":"` + "\xff" + `","value":1,` + paid + `}`, "not a JSON result"},
		{`{` + case1 + `,"value":true,` + paid + `}`, "need a binding_id"},
		{`{` + case2 + `,"binding_id":"tone","value":1,` + paid + `}`, `no binding "tone"`},
		{`{` + case2 + `,"repeat":1,"value":1,` + paid + `}`, "not sent with repeat 1"},
		{`{` + case2 + `,"repeat":"secret","value":1,` + paid + `}`, "repeat must be"},
		{`{` + case2 + `,"Value":1,` + paid + `}`, "value must be"},
		{`{` + case2 + `,"value":null,` + paid + `}`, "value must be"},
		{`{` + case2 + `,"value":["secret"],` + paid + `}`, "value must be"},
		{`{` + case2 + `,"outcome":"secret",` + paid + `}`, "outcome must be"},
		{`{` + case2 + `,"outcome":"error","value":0,` + paid + `}`, "has no value"},
		{`{` + case2 + `,"value":1,"unit":1,` + paid + `}`, "unit must be a string"},
		{`{` + case2 + `,"value":1,"output":"` + strings.Repeat("x", MaxOutputBytes-1) + `"}`, "the limit is 1048576"},
		{`{` + case2 + `,"value":1,"output":"` + strings.Repeat("x", MaxLineBytes) + `"}`, "longer than 8 MiB"},
		{`{` + case2 + `,"value":1,"output":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`, "not a JSON result"},
		{`{` + case2 + `,"value":1,` + paid + "}\n\n{" + case2 + `,"value":2}`, "line 3: case 00000000-0000-4000-9000-000000000002: a second result"},
	} {
		s := newSheet()
		got := read(t, s, c[0]+"\n")
		cases := stored(t, s)
		if !strings.Contains(got, c[1]) || strings.Contains(got, "secret") || len(cases) != 1 || len(s.Unanswered()) != 1 {
			t.Fatalf("%.120s\ngave %q and %d cases, want %q", c[0], got, len(cases), c[1])
		}
		r := cases[0].Results[0]
		if cases[0].Status != profile.Errored || !strings.HasPrefix(r.Message, "refused: ") || strings.Contains(r.Message, "secret") {
			t.Errorf("%.120s\ngave %+v", c[0], cases[0])
		}
		if strings.Contains(c[0], "cost") && (string(r.Output) != `"secret"` || s.Tally().Totals.Cost != 0.5) {
			t.Errorf("%.120s\nkept the output %s and the usage %s", c[0], r.Output, r.Usage)
		}
	}
}

func TestWhatDoesNotDecideAResultIsDroppedOrCut(t *testing.T) {
	long := strings.Repeat("é", 2000)
	for _, c := range []struct{ members, complaint, kept string }{
		{`"tokens":3`, `dropped the unknown member "tokens"`, `"score":`},
		{`"usage":3`, "dropped usage", `"score":`},
		{`"usage":{"raw":"` + long + `"}`, "dropped usage", `"score":`},
		{`"source":{},"bindings":[],"case_ordinal":1,"case_hash":""`, "", `"score":`},
		{`"message":"a` + long + `"`, "", `"message":"a` + long[:1022] + `",`},
		{`"answer":"a` + long + `"`, "", `"answer":"a` + long[:254] + `",`},
		{`"unparsed":true,"output":null,"judge_usage":{"cost":1}`, "", `"judge_usage":{"cost":1},"null_output":true,`},
	} {
		s := sheets(t, 1)()
		got := read(t, s, `{`+case2+`,"value":1,`+c.members+`}`)
		record, _ := seal(s)
		if !strings.HasPrefix(got, c.complaint) || (got == "") != (c.complaint == "") || record.Tally.Totals.Scored != 1 || !bytes.Contains(record.Cases, []byte(c.kept)) {
			t.Errorf("%.80s gave %q and %.200s", c.members, got, record.Cases)
		}
	}
}

func TestAValidLineReplacesARefusedOneButNotTheOtherWayRound(t *testing.T) {
	const bad, valid = `debug {` + case2 + `,"value":1}` + "\n", `{` + case2 + `,"value":1}` + "\n"
	for _, text := range []string{bad + valid, valid + bad, valid + valid} {
		s := sheets(t, 1)()
		if got := read(t, s, text); strings.Count(got, "\n") != 1 || s.Tally().Totals.Scored != 1 {
			t.Errorf("%sgave %q and %+v", text, got, stored(t, s))
		}
	}
}

func TestResultsAfterALineThatIsTooLongAreTaken(t *testing.T) {
	for _, size := range []int{MaxLineBytes, MaxLineBytes + 1, 2*MaxLineBytes + 5} {
		s := sheets(t, 1)()
		// The end of the long line would be a result by itself.
		got := read(t, s, strings.Repeat(" ", size)+`{`+case2+`,"value":1}`+"\n"+good+"junk")
		if !strings.HasPrefix(got, "line 1: longer than 8 MiB\nline 5: not a JSON") || strings.Count(got, "\n") != 2 || s.Unanswered() != nil {
			t.Errorf("%d bytes gave %q", size, got)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveOneDigest(t *testing.T) {
	want := ref.Sum([]byte(`[{"binding_id":"label",` + case1 + `,"outcome":"abstained","output":null},` +
		`{"binding_id":"tone",` + case1 + `,"outcome":"completed","output":{"a":"é","b":1.0},"value":"good"},` +
		`{"binding_id":"harm",` + case2 + `,"message":"m","outcome":"completed","value":5}]`)).String()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	if err != nil {
		t.Fatal(err)
	}
	newSheet := sheets(t, 1)
	for _, text := range []string{
		good, wide, "\ufeff" + good, strings.ReplaceAll(good, "\n", "\r\n\r\n"), strings.TrimSpace(good),
		strings.Replace(good, `"value":5`, `"value":5,"unit":null,"binding_id":null`, 1),
	} {
		s := newSheet()
		refusals := read(t, s, text)
		if record, _ := seal(s); refusals != "" || record.Digest != want {
			t.Errorf("%q gave %s %s", text, record.Digest, refusals)
		}
	}
}

func TestValueThatCannotBeScoredIsAnErrorAndStaysOutOfTheCatalog(t *testing.T) {
	s := sheets(t, 1)()
	read(t, s, `{`+case2+`,"value":"`+strings.Repeat("answer ", 100)+`","message":"m"}`)
	record, _ := seal(s)
	if !bytes.Contains(record.Cases, []byte(`"message":"the value must be a number; m","outcome":"error"}]`)) || record.Tally.Cases.Error != 1 {
		t.Errorf("got %s", record.Cases)
	}
}

func TestOnlyUnansweredBindingsAreAskedAgain(t *testing.T) {
	s := sheets(t, 1)()
	read(t, s, `{`+case1+`,"binding_id":"tone","value":"good"}`)
	if wanted := s.Wanted(Sample{}); len(wanted) != 1 || wanted[0].ID != "label" {
		t.Fatalf("wanted: %v", wanted)
	}
	refusals := read(t, s, `{`+case1+`,"binding_id":"tone","value":"poor"}`+"\n"+`{`+case1+`,"value":true}`)
	if record, _ := seal(s); refusals != "" || len(s.Unanswered()) != 1 || !bytes.Contains(record.Cases, []byte(`"score":1.0,"status":"passed"`)) {
		t.Errorf("got %s %s", record.Cases, refusals)
	}
}

func TestAnErrorWithoutABindingIsAboutThemAllAndIsPaidForOnce(t *testing.T) {
	s := sheets(t, 1)()
	refusals := read(t, s, `{`+case1+`,"outcome":"error","usage":{"input_tokens":7}}`)
	if refusals != "" || s.Wanted(Sample{}) != nil || s.Tally().Totals.Tokens != 7 {
		t.Errorf("got %q and %+v", refusals, stored(t, s))
	}
}

func TestRepeatsAreScoredByTheirMean(t *testing.T) {
	line := func(members string) string { return `{` + case2 + `,` + members + "}\n" }
	single := func(value string) float64 {
		s := sheets(t, 1)()
		read(t, s, line(`"value":`+value))
		return *stored(t, s)[0].Score
	}
	s := sheets(t, 3)()
	read(t, s, line(`"repeat":1,"value":0,"output":1`)+line(`"outcome":"error","output":0`))
	if tally := s.Tally(); tally.Cases.Missing != 2 || tally.Totals.Scored != 0 {
		t.Errorf("with a repeat to go: %+v", tally)
	}
	refusals := read(t, s, line(`"value":5,"output":2`))
	c := stored(t, s)[0]
	if want := (single("0") + single("5")) / 2; refusals != "" || *c.Score != want || single("0") == single("5") || c.Repeats[0].Status != profile.Errored {
		t.Errorf("got %q and %+v, want the score %v", refusals, c, want)
	}
	for i, r := range c.Results {
		if r.Repeat != i || string(r.Output) != fmt.Sprint(i) {
			t.Errorf("result %d is %+v", i, r)
		}
	}
}

func TestOutputsSpillIntoFurtherObjects(t *testing.T) {
	const repeats = 20
	s := sheets(t, repeats+1)()
	output := `"` + strings.Repeat("x", MaxOutputBytes-2) + `"`
	read(t, s, `{`+case2+`,"value":1,"output":`+output+`}`)
	_, objects := seal(s)
	read(t, s, strings.Repeat(`{`+case2+`,"value":1,"output":`+output+"}\n", repeats))
	record, more := seal(s)
	cases, err := record.Decode(append(objects, more...)...)
	if err != nil || len(more) != 2 || len(record.Outputs) != 3 || s.OutputBytes() != 0 || len(cases[0].Results) != repeats+1 {
		t.Fatalf("%d objects, %d bytes held, %v", len(record.Outputs), s.OutputBytes(), err)
	}
	for _, r := range cases[0].Results {
		if string(r.Output) != output {
			t.Errorf("repeat %d has %d bytes of output", r.Repeat, len(r.Output))
		}
	}
}

// Whatever is accepted is stored as canonical JSON, and reads back as the same results.
func FuzzResults(f *testing.F) {
	f.Add(good)
	f.Add(`{` + case2 + `,"value":-0,"unit":"\u0000","repeat":1,"answer":[1],"usage":{"cost":1e3}}`)
	f.Add(`.{` + case2 + `,'value':NaN,"output":[1]}` + "\n")
	newSheet := sheets(f, 2)
	f.Fuzz(func(t *testing.T, text string) {
		s := newSheet()
		read(t, s, text)
		record, objects := seal(s)
		written := bytes.Clone(record.Cases)
		for _, object := range objects {
			written = append(written, object.Bytes()...)
		}
		for line := range bytes.Lines(written) {
			if parsed, err := canon.Parse(line); err != nil || string(parsed)+"\n" != string(line) {
				t.Fatalf("%s is not canonical: %v", line, err)
			}
		}
		cases, err := record.Decode(objects...)
		if err != nil {
			t.Fatal(err)
		}
		again := newSheet()
		for _, c := range cases {
			for _, r := range c.Results {
				if err := again.Keep(c.ID, r); err != nil {
					t.Fatal(err)
				}
			}
		}
		second, _ := seal(again)
		if diff := cmp.Diff(record, second); diff != "" || record.Tally.Cases.Planned != 2 {
			t.Fatal(diff)
		}
	})
}
