package bundle

import (
	"bytes"
	"io"
	"slices"
	"testing"
)

// What is read as a bundle is written back the same.
func FuzzRead(f *testing.F) {
	var sample bytes.Buffer
	_ = Write(&sample, []Member{{Size: 3}, {Size: 0}}, func(w io.Writer, m Member) error {
		_, err := w.Write([]byte("abc")[:m.Size])
		return err
	})
	f.Add(sample.Bytes())
	f.Add(append([]byte(header), bytes.Repeat([]byte{0xff}, 40)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var members []Member
		var contents, again bytes.Buffer
		err := Read(bytes.NewReader(data), int64(len(data)), func(m Member, content io.Reader) error {
			members = append(members, m)
			_, err := io.Copy(&contents, content)
			return err
		})
		if err != nil {
			if bytes.Equal(data, sample.Bytes()) {
				t.Fatal(err)
			}
			return
		}
		err = Write(&again, members, func(w io.Writer, m Member) error {
			_, err := io.CopyN(w, &contents, m.Size)
			return err
		})
		if err != nil || !bytes.Equal(again.Bytes(), data) {
			t.Fatalf("%q became %q: %v", data, again.Bytes(), err)
		}
	})
}

func TestSplitLeavesRoomForTheHeads(t *testing.T) {
	var counts []int
	for _, members := range Split(slices.Repeat([]Member{{Size: MaxMemberBytes}}, 7)) {
		counts = append(counts, len(members))
	}
	if !slices.Equal(counts, []int{3, 3, 1}) {
		t.Errorf("the bundles have %v members", counts)
	}
}
