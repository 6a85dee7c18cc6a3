package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/diff"
	"bobr/lib/cases/input/convert"
)

// compare takes each dataset as words, each the id, question and answer of a record: "1,a,x".
// It writes each change as its kind and ordinals.
func compare(t *testing.T, older, newer, id, key string) (string, diff.Summary) {
	t.Helper()
	var streams [2]pipeline.Stream
	for i, words := range []string{older, newer} {
		o := convert.Options{Mapping: convert.Mapping{Input: []string{"q"}, Expected: []string{"a"}, ID: id}, Name: fmt.Sprint("name", i)}
		o.Read.Stdin = strings.NewReader("k,q,a\n" + strings.ReplaceAll(words, " ", "\n"))
		source, err := convert.Open(t.Context(), []string{"-"}, o)
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		streams[i] = source.Stream()
	}
	var changes []string
	summary, err := diff.Compare(t.Context(), streams[0], streams[1], diff.Options{Key: key}, func(c diff.Change) error {
		text := fmt.Sprint(c.Kind, ":", c.Ordinal)
		if c.OldOrdinal != nil {
			text = fmt.Sprint(c.Kind, ":", *c.OldOrdinal, ">", c.Ordinal, strings.Join(c.Fields, "+"))
		}
		changes = append(changes, text)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(changes, " "), summary
}

func TestPairing(t *testing.T) {
	for name, c := range map[string]struct{ older, newer, id, key, want string }{
		"equal":                    {",a,x ,b,x", ",a,x ,b,x", "", "", ""},
		"inserted at the top":      {",a,x ,b,x", ",n,x ,a,x ,b,x", "", "", "added:0"},
		"inserted, answers edited": {",a,x ,b,x", ",n,y ,a,y ,b,y", "", "", "added:0 changed:0>1expected changed:1>2expected"},
		"question edited in place": {",a,x ,b,x", ",a,x ,B,x", "", "", "changed:1>1input"},
		"first moved to the end":   {",a,x ,b,x ,c,x", ",b,x ,c,x ,a,x", "", "", "moved:0>2"},
		"one of two twins removed": {",a,x ,t,x ,b,x ,c,x ,t,x", ",a,x ,b,x ,c,x ,t,x", "", "", "removed:1"},
		"ids follow their cases":   {"1,a,x 2,b,x 3,c,x", "4,d,x 1,b,y 3,c,x", "k", "", "removed:1 added:0 changed:0>1input+expected"},
		"an id is replaced":        {"1,a,x", "2,a,x", "k", "", "changed:0>0id"},
		"twins keep their ids":     {"1,t,x 2,t,x", "2,t,x", "k", "", "removed:0"},
		"by a key":                 {"1,a,x 2,b,x", "2,a,y 3,b,x", "", "k", "removed:0 changed:1>0input+expected added:1"},
		"by a pointer":             {"1,a,x 2,b,y", "2,c,y", "", "/expected", "removed:0 changed:1>0input"},
	} {
		if got, _ := compare(t, c.older, c.newer, c.id, c.key); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func words(numbers []int) string {
	var text strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&text, "%d,q%[1]d,x ", n)
	}
	return text.String()
}

func TestTheFewestCasesCountAsMoved(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		newer := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 30, rapid.ID).Draw(r, "order")
		longest := make([]int, len(newer))
		for i := range newer {
			longest[i] = 1
			for j := range i {
				if newer[j] < newer[i] {
					longest[i] = max(longest[i], longest[j]+1)
				}
			}
		}
		want := diff.Summary{Unchanged: slices.Max(longest), Moved: len(newer) - slices.Max(longest)}
		if _, got := compare(t, words(slices.Sorted(slices.Values(newer))), words(newer), "", ""); got != want {
			r.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestDatasetsThatAreSortedOnDisk(t *testing.T) {
	older := make([]int, 50000)
	for i := range older {
		older[i] = i
	}
	newer := slices.Concat([]int{-1, 49999}, older[:20000], older[20001:49999])
	if got, summary := compare(t, words(older), words(newer), "", ""); got != "removed:20000 added:0 moved:49999>1" || summary.Unchanged != 49998 {
		t.Errorf("got %.200s, %+v", got, summary)
	}
}
