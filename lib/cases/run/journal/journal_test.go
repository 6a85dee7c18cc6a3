package journal

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

func entry(repeat int, output string) result.Entry {
	return result.Entry{CaseID: uuid.Max, Result: result.Result{
		BindingID: "b", Outcome: profile.Completed, Value: canon.Value("true"), Score: new(1.0), Repeat: repeat, Output: canon.String(output),
	}}
}

func encode(entries ...result.Entry) (text []byte) {
	for i := range entries {
		text = AppendEntry(text, &entries[i])
	}
	return text
}

func decodeAll(t *testing.T, text []byte) (entries []result.Entry) {
	t.Helper()
	if err := readEntries(bytes.NewReader(text), func(e result.Entry) { entries = append(entries, e) }); err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestDamageCostsOnlyItsOwnEntry(t *testing.T) {
	first, middle, last := entry(0, "a\n"), encode(entry(1, "b")), entry(2, "c")
	want := []result.Entry{first, last}
	for at := 1; at < len(middle); at++ {
		flipped := bytes.Clone(middle)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{middle[:at], flipped} {
			if diff := cmp.Diff(want, decodeAll(t, bytes.Join([][]byte{encode(first), damaged, encode(last)}, nil))); diff != "" {
				t.Fatalf("%q: %s", damaged, diff)
			}
		}
	}
}

func TestTheLargestResultFitsAndLongerTextIsPassedOver(t *testing.T) {
	largest := entry(1023, strings.Repeat("x", result.MaxOutputBytes-2))
	largest.Message, largest.BindingID = strings.Repeat("\x01", result.MaxMessageBytes), strings.Repeat("b", 1024)
	got := decodeAll(t, append(make([]byte, 5*maxEntryBytes), encode(largest)...))
	if len(got) != 1 || !bytes.Equal(got[0].Output, largest.Output) {
		t.Errorf("got %d entries", len(got))
	}
}

func TestAWorkerFindsWhatAnEndedOneOfItsEvaluatorLeft(t *testing.T) {
	home, run, killed := t.TempDir(), uuid.New(), uuid.New()
	open := func(holder uuid.UUID, evaluator string) *Journal {
		j, err := Open(home, run, holder, evaluator)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(j.Close)
		return j
	}
	count := func(j *Journal) (entries int) {
		if err := j.Replay(7, func(result.Entry) { entries++ }); err != nil {
			t.Fatal(err)
		}
		return entries
	}
	first, same, other := open(killed, "e1"), open(uuid.New(), "e1"), open(uuid.New(), "e2")
	if err := first.Append(7, encode(entry(0, ""), entry(1, ""))); err != nil || same.Ended(killed) || same.Ended(uuid.New()) {
		t.Fatalf("a worker that is alive or elsewhere has ended, or %v", err)
	}
	first.Close()
	if !same.Ended(killed) || count(same) != 2 || count(other) != 0 {
		t.Errorf("ended: %v; entries: %d and %d", same.Ended(killed), count(same), count(other))
	}
	same.Drop(7)
	if count(same) != 0 {
		t.Error("a settled chunk has entries")
	}
	if err := Remove(home, run); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(home + "/journals"); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %v", left, err)
	}
}

// Whatever a file holds, an entry that is appended to it is read, and all that are read were written as such.
func FuzzJournal(f *testing.F) {
	f.Add(encode(entry(0, "é")), `{"binding_id":"b","case_id":"ffffffff-ffff-ffff-ffff-ffffffffffff","outcome":"error"}`)
	f.Add([]byte("\n0000"), `{"score":1e999}`)
	f.Fuzz(func(t *testing.T, file []byte, forged string) {
		sum, last := checksum([]byte(forged)), entry(3, "last")
		file = bytes.Join([][]byte{file, []byte("\n"), sum[:], []byte(" " + forged), encode(last)}, nil)
		entries := decodeAll(t, file)
		if len(entries) == 0 || !cmp.Equal(entries[len(entries)-1], last) {
			t.Fatalf("got %+v", entries)
		}
		for _, e := range entries {
			if !bytes.Contains(file, encode(e)[1:]) {
				t.Fatalf("%+v was never written", e)
			}
		}
	})
}
