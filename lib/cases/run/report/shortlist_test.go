package report

import (
	"strings"
	"testing"

	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

func TestLargeTextsPushOutTheCasesThatPassed(t *testing.T) {
	source := sourceOf(t, map[string]any{"input": "q"})
	results := []result.Result{{Output: canon.String(strings.Repeat("x", 2*pageText) + "end")}}
	lines, list := make([]Line, 3000), newShortlist(statusKinds(), DefaultMaxCases)
	for i := range lines {
		lines[i] = Line{result.Case{Status: profile.Passed, Results: results}, source}
		if i >= 2000 {
			lines[i].Status = profile.Failed
		}
		list.offer(string(lines[i].Status), i)
	}
	entries, err := list.load(newGrouping(nil), &side{cases: casesOf(lines)})
	if err != nil {
		t.Fatal(err)
	}
	size := 0
	for i, e := range entries {
		size += e.Size()
		if output := e.Sides[0].Results[0].Output; e.Ordinal != (2000+i)%3000 || !strings.HasSuffix(output, "xend") {
			t.Fatalf("entry %d is case %d, with %d bytes of output", i, e.Ordinal, len(output))
		}
	}
	const limit = DefaultMaxCases * bytesPerCase
	if size > limit+bytesPerCase || size < limit-2*pageText {
		t.Errorf("%d cases take %d bytes", len(entries), size)
	}
	if want := "leaves out " + thousands(int64(3000-len(entries))) + " passed."; !strings.Contains(list.leftOut(), want) {
		t.Errorf("the page says %q", list.leftOut())
	}
}
