package canon

import (
	"bytes"
	"testing"
)

func TestEveryByteIsJudgedAtEveryOffset(t *testing.T) {
	for c := range 256 {
		special := c == '"' || c == '\\' || c < ' '
		for at := range 70 {
			for _, after := range []int{0, 5, 40} {
				s := append(bytes.Repeat([]byte{'a'}, at+1+after), '"') // the quote lies outside
				s, s[at] = s[:len(s)-1], byte(c)
				want := len(s)
				if special {
					want = at
				}
				if got := nextSpecial(s, min(at, 3)); got != want {
					t.Fatalf("byte %#x at %d of %d: got %d, want %d", c, at, len(s), got, want)
				}
			}
		}
	}
}
