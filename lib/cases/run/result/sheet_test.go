package result

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
)

// Case 1 has the bindings label and tone, and case 2 only harm.
const (
	case1 = `"case_id":"00000000-0000-4000-9000-000000000001"`
	case2 = `"case_id":"00000000-0000-4000-9000-000000000002"`
	good  = `{` + case1 + `,"binding_id":"tone","value":"good","output":{"b":1.0,"a":"é"}}
{` + case2 + `,"value":5,"message":"m"}
{` + case1 + `,"binding_id":"label","outcome":"abstained","output":null}
`
)

func sheets(t testing.TB) func() *Sheet {
	t.Helper()
	file, err := os.Open("../../testdata/rule/profile.json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, err := profile.Read(file, file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return func() *Sheet {
		s := NewSheet(p.Scorecard, 2)
		for i, group := range []string{"classify", "safety"} {
			a, _ := p.Assign(profile.Traits{Group: &group})
			s.Add(Key{ID: uuid.MustParse(fmt.Sprint("00000000-0000-4000-9000-00000000000", i+1)), Ordinal: i}, a)
		}
		return s
	}
}

func read(t *testing.T, s *Sheet, text string) (refusals string) {
	t.Helper()
	if err := s.Read(strings.NewReader(text), func(err error) { refusals += err.Error() + "\n" }); err != nil {
		t.Fatal(err)
	}
	return refusals
}

func TestRefusals(t *testing.T) {
	newSheet := sheets(t)
	for _, c := range [][2]string{
		{`secret`, "line 1: not a JSON result"},
		{`["secret"]`, "not an array"},
		{`{` + case2 + `,"value":NaN}`, "not a JSON result"},
		{`{` + case2 + `,"value":1,"value":2}`, "not a JSON result"},
		{`{"case_id":"secret","value":1}`, "case_id must be"},
		{`{"case_id":"00000000-0000-4000-9000-000000000003","value":1}`, "not in this chunk"},
		{`{` + case1 + `,"value":true}`, "need a binding_id"},
		{`{` + case2 + `,"binding_id":"tone","value":1}`, `no binding "tone"`},
		{`{` + case2 + `,"Value":1}`, `unknown member "Value"`},
		{`{` + case2 + `}`, "value must be"},
		{`{` + case2 + `,"value":null}`, "value must be"},
		{`{` + case2 + `,"value":["secret"]}`, "value must be"},
		{`{` + case2 + `,"outcome":"secret"}`, "outcome must be"},
		{`{` + case2 + `,"outcome":"error","value":0}`, "has no value"},
		{`{` + case2 + `,"value":1,"unit":1}`, "unit must be a string"},
		{`{` + case2 + `,"value":1,"message":"` + strings.Repeat("é", 513) + `"}`, "the limit is 1024"},
		{`{` + case2 + `,"value":1,"output":"` + strings.Repeat("x", MaxOutputBytes-1) + `"}`, "the limit is 1048576"},
		{`{` + case2 + `,"value":1,"output":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`, "not a JSON result"},
		{"\n" + strings.Repeat(" ", MaxLineBytes+1), "line 2: longer than 8 MiB"},
		{`{` + case2 + `,"value":1}` + "\n\n" + `{` + case2 + `,"value":2}`, "line 3: case 00000000-0000-4000-9000-000000000002: a second result"},
	} {
		s := newSheet()
		if got := read(t, s, c[0]); !strings.Contains(got, c[1]) || strings.Contains(got, "secret") || s.EndRound() != 0 {
			t.Errorf("%.120s\ngave %q, want %q", c[0], got, c[1])
		}
	}
}

func TestResultsAfterALineThatIsTooLongAreTaken(t *testing.T) {
	for _, size := range []int{MaxLineBytes, MaxLineBytes + 1, 2*MaxLineBytes + 5} {
		s := sheets(t)()
		// The end of the long line would be a result by itself.
		got := read(t, s, strings.Repeat(" ", size)+`{`+case2+`,"value":1}`+"\n"+good+"junk")
		if !strings.HasPrefix(got, "line 1: longer than 8 MiB\nline 5: not a JSON") || strings.Count(got, "\n") != 2 || s.EndRound() != 3 {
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
	newSheet := sheets(t)
	for _, text := range []string{
		good, wide, "\ufeff" + good, strings.ReplaceAll(good, "\n", "\r\n\r\n"), strings.TrimSpace(good),
		strings.Replace(good, `"value":5`, `"value":5,"unit":null,"binding_id":null`, 1),
	} {
		s := newSheet()
		refusals := read(t, s, text)
		if record, _ := s.Seal(); refusals != "" || record.Digest != want {
			t.Errorf("%q gave %s %s", text, record.Digest, refusals)
		}
	}
}

func TestValueThatCannotBeScoredIsAnErrorAndStaysOutOfTheCatalog(t *testing.T) {
	s := sheets(t)()
	read(t, s, `{`+case2+`,"value":"`+strings.Repeat("answer ", 100)+`","message":"m"}`)
	record, _ := s.Seal()
	if !bytes.Contains(record.Cases, []byte(`"message":"the value must be a number; m","outcome":"error"}]`)) || record.Tally.Cases.Error != 1 {
		t.Errorf("got %s", record.Cases)
	}
}

func TestOnlyUnansweredBindingsAreAskedAgain(t *testing.T) {
	s := sheets(t)()
	read(t, s, `{`+case1+`,"binding_id":"tone","value":"good"}`)
	s.EndRound()
	if len(s.Wanted(0)) != 1 || s.Wanted(0)[0].ID != "label" {
		t.Fatalf("wanted: %v", s.Wanted(0))
	}
	refusals := read(t, s, `{`+case1+`,"binding_id":"tone","value":"poor"}`+"\n"+`{`+case1+`,"value":true}`)
	if record, _ := s.Seal(); refusals != "" || s.Unanswered() != 1 || !bytes.Contains(record.Cases, []byte(`"score":1.0,"status":"passed"`)) {
		t.Errorf("got %s %s", record.Cases, refusals)
	}
}

func TestOutputsOfAChunkFitOneObject(t *testing.T) {
	s := sheets(t)()
	s.outputBytes = ref.MaxOutputBytes - 1000
	if got := read(t, s, `{`+case2+`,"value":1,"output":"`+strings.Repeat("x", 1000)+`"}`); !strings.Contains(got, "would pass 128 MiB") {
		t.Errorf("got %q", got)
	}
}

// Whatever is accepted is stored as canonical JSON, and reads back as the same results.
func FuzzResults(f *testing.F) {
	f.Add(good)
	f.Add(`{` + case2 + `,"value":-0,"unit":"\u0000"}`)
	newSheet := sheets(f)
	f.Fuzz(func(t *testing.T, text string) {
		s := newSheet()
		read(t, s, text)
		record, outputs := s.Seal()
		for line := range bytes.Lines(append(bytes.Clone(record.Cases), outputs...)) {
			if parsed, err := canon.Parse(line); err != nil || string(parsed)+"\n" != string(line) {
				t.Fatalf("%s is not canonical: %v", line, err)
			}
		}
		var objects []*ref.Verified
		if outputs != nil {
			objects = append(objects, ref.Describe("a", ref.ChunkOutputs, outputs, ref.Digest.String))
		}
		cases, err := record.Decode(objects...)
		again := newSheet()
		for _, c := range cases {
			for _, r := range c.Results {
				err = errors.Join(err, again.Keep(c.ID, r))
			}
		}
		second, _ := again.Seal()
		if diff := cmp.Diff(record, second); err != nil || diff != "" || record.Tally.Cases.Planned != 2 {
			t.Fatal(err, diff)
		}
	})
}
