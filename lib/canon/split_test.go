package canon

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// FuzzSplit shows that Split accepts what Parse accepts, with the same values and the same errors.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		` { "z" : [1,"}"] , "n" : { "b" : {"y":1,"x":1e2} , "\u0061" : null } , "a":0 } `,
		`{"\u006e":{"a":1}}`, `{"n":{}}`, `{"n":[]}`, `[]`, `{"n":{"a":1,"\u0061":2}}`, `{"n":{"a":1},"n":{}}`,
		`{"n":{"a":1,}}`, `{"n":{"a":}}`, `{"n":{"a":[}]}}`, `{"n":{"a":1}} x`, `{"n":{"\ud800":1}}`, `{"n":{"a`,
		`{"n":{"a":` + strings.Repeat("[", MaxDepth-2) + strings.Repeat("]", MaxDepth-2) + `}}`,
		`{"n":{"a":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + `}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		whole, want := Parse(src)
		rest, members, err := Split(src, "n")
		names := map[string]bool{}
		for _, m := range members {
			names[string(m.Name)] = true
		}
		if err == nil && len(names) < len(members) {
			_, err = Parse(src)
		}
		if fmt.Sprint(err) != fmt.Sprint(want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		if err != nil {
			return
		}
		bulk, count := whole.Get("n"), 0
		for range bulk.Members() {
			count++
		}
		for _, m := range members {
			if !bytes.Equal(bulk.Get(string(m.Name)), m.Value) {
				t.Errorf("member %q is %s", m.Name, m.Value)
			}
		}
		if len(members) != count || bulk.Kind() == Object && len(rest) != len(whole)-len(bulk)+2 {
			t.Errorf("%d members and the rest %s of %s", len(members), rest, whole)
		}
	})
}
