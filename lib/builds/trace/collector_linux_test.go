package trace

import (
	"context"
	"os"
	"testing"

	"bobr/lib/testkit"
)

// A collection that overlaps the fork would wait for it, while the fork waits for the listener.
func TestACommandStartsWhileTheCollectorIsBusy(t *testing.T) {
	if err := Check(); err != nil {
		t.Skip(err)
	}
	program := testkit.Program(t, "true")
	for range 200 {
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			var garbage [][]*int
			for len(garbage) < 128 && ctx.Err() == nil {
				garbage = append(garbage, make([]*int, 8<<10))
			}
		}()
		_, err := Run(&Command{Path: program, Args: []string{"true"}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
		stop()
		if err != nil {
			t.Fatal(err)
		}
	}
}
