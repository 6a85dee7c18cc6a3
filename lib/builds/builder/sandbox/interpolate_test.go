package sandbox

import (
	"fmt"
	"testing"
)

func TestInterpolation(t *testing.T) {
	c := Config{Steps: []Step{{"s", "root", "@{build}/x", []string{"a@b @@{out} @{out}@{src}@"}, map[string]string{"C": "@{config}"}}}}
	steps, err := c.interpolate([]string{"_rootfs", "src"})
	got, want := fmt.Sprint(steps, err), "[{s root /__bobr/build/x [a@b @{out} /__bobr/out/__bobr/inputs/src@] map[C:/__bobr/config]}] <nil>"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
