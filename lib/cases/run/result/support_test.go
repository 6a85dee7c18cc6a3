package result

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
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

func sheets(t testing.TB, repeats int) func() *Sheet {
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
		s := NewSheet(p.Scorecard, 2, repeats)
		for i, group := range []string{"classify", "safety"} {
			a, _ := p.Assign(profile.Traits{Group: &group})
			s.Add(Key{ID: uuid.MustParse(fmt.Sprint("00000000-0000-4000-9000-00000000000", i+1)), Ordinal: i}, a)
		}
		return s
	}
}

// read asks for all that the sheet lacks, enters the lines of text, and returns the complaints.
func read(t *testing.T, s *Sheet, text string) (complaints string) {
	t.Helper()
	var round Round
	for _, sample := range s.Unanswered() {
		round.Ask(s, sample)
	}
	err := ReadReplies(strings.NewReader(text), func(line int, reply *Reply) bool {
		e := round.Enter(reply)
		if e.Fault != nil {
			complaints += fmt.Sprintf("line %d: %v\n", line, e.Fault)
		}
		if reply.Dropped != "" {
			complaints += "dropped " + reply.Dropped + "\n"
		}
		return len(e.Entries) > 0
	})
	if err != nil {
		t.Fatal(err)
	}
	return complaints
}

func seal(s *Sheet) (Record, []*ref.Verified) {
	return s.Seal(func(object []byte) *ref.Verified {
		return ref.Describe("a", ref.ChunkOutputs, object, ref.Digest.String)
	})
}

// stored returns the sheet's cases as a reader of the catalog and of storage finds them.
func stored(t *testing.T, s *Sheet) []Case {
	t.Helper()
	record, objects := seal(s)
	cases, err := record.Decode(objects...)
	if err != nil {
		t.Fatal(err)
	}
	return cases
}
