package sample_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bobr/lib/canon"
	"bobr/lib/cases/input/convert"
	"bobr/lib/cases/sample"
)

// draw samples the numbers below total, listed in that direction.
func draw(t *testing.T, total int, backwards bool, o sample.Options) (numbers []int64) {
	t.Helper()
	var lines []string
	for i := range total {
		lines = append(lines, fmt.Sprintf(`{"n":%d,"padding":"%100s"}`, i, ""))
	}
	if backwards {
		slices.Reverse(lines)
	}
	options := convert.Options{Mapping: convert.Mapping{Input: []string{"n"}, ID: "n"}}
	options.Read.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	source, err := convert.Open(t.Context(), []string{"-"}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	err = sample.Export(t.Context(), source.Stream(), o, func(line []byte) error {
		if n, ok := canon.Value(line).Get("input").Int(); ok {
			numbers = append(numbers, n)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func TestASeedAlwaysDrawsTheSameCases(t *testing.T) {
	want := []int64{488, 501, 4417, 5009, 5674} // recorded, so that no later version draws others
	if got := draw(t, 10000, false, sample.Options{Count: 5, Seed: 1}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	backwards := draw(t, 10000, true, sample.Options{Count: 5, Seed: 1})
	slices.Reverse(backwards)
	if !slices.Equal(backwards, want) {
		t.Errorf("in the other order: got %v", backwards)
	}
	larger := draw(t, 10000, false, sample.Options{Count: 3000, Seed: 1})
	if len(larger) != 3000 || !slices.IsSorted(larger) || slices.ContainsFunc(want, func(n int64) bool { return !slices.Contains(larger, n) }) {
		t.Errorf("a larger sample has %d cases, and not %v in order", len(larger), want)
	}
	if all := draw(t, 4, false, sample.Options{Count: 5}); len(all) != 4 {
		t.Errorf("a sample larger than its dataset is %v", all)
	}
}

func TestEveryCaseIsAsLikely(t *testing.T) {
	var drawn [10]int
	for seed := range uint64(300) {
		for _, n := range draw(t, len(drawn), false, sample.Options{Count: 3, Seed: seed}) {
			drawn[n]++
		}
	}
	if slices.Min(drawn[:]) < 60 || slices.Max(drawn[:]) > 120 { // 90 expected, with a deviation of 8
		t.Errorf("times drawn: %v", drawn)
	}
}
