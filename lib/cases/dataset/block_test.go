package dataset

import (
	"strings"
	"testing"

	"github.com/zeebo/blake3"
)

func TestLargeAndSmallCasesHashByOneRule(t *testing.T) {
	var b Block
	var want []CaseHash
	for _, size := range []int{1, largeCaseBytes, largeCaseBytes + 1, 2, 3} {
		text := `"` + strings.Repeat("x", size) + `"`
		if err := b.Add([]byte(`{"id":"00000000-0000-4000-9000-000000000001","task_type":"t","tags":["b","a"],"expected":1,"input":` + text + `}`)); err != nil {
			t.Fatal(err)
		}
		want = append(want, blake3.Sum256([]byte(`{"case_group":null,"context":null,"expected_output":1,"input":`+text+`,"metadata":{},"tags":["a","b"],"task_type":"t"}`)))
	}
	b.Hash()
	for i, c := range b.Cases {
		if c.Hash != want[i] {
			t.Errorf("case %d has the hash %v, want %v", i, c.Hash, want[i])
		}
	}
}
