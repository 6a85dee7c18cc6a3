package tool_test

import (
	"testing"
	"time"

	"bobr/lib/tool"
)

func TestSizesAndAges(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "123": 123, "5B": 5, "1k": 1024, "1.5M": 3 << 19, "20G": 20 << 30, "2GiB": 2 << 30, "2 GB": 2e9,
		"": -1, "G": -1, "-1": -1, "1X": -1, "1GG": -1, "1e3": -1, "99999P": -1,
	} {
		if got, err := tool.ParseSize("size", text); (err != nil) != (want < 0) || (err == nil && got != want) {
			t.Errorf("size %q: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{
		"0": 0, "90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "2w": 336 * time.Hour,
		"": -1, "30": -1, "-1h": -1, "d": -1, "999999w": -1,
	} {
		if got, err := tool.ParseAge("age", text); (err != nil) != (want < 0) || (err == nil && got != want) {
			t.Errorf("age %q: got %v, %v", text, got, err)
		}
	}
}
