package examples

import (
	"regexp"
	"testing"

	"bobr/lib/testkit"
)

func TestDemoShowsReuseAndLeavesTheHomeAlone(t *testing.T) {
	testkit.Program(t, "make")
	testkit.Program(t, "cc")
	sh := testkit.NewShell(t)
	output := sh.Run(`"$1"/examples/demo/demo.sh`, testkit.Root(t))
	story := regexp.MustCompile(`(?s)misses\n3\n.*hits\n3\n.*misses\n4\n.*\nthe input file calculate.c changed` +
		`.*\n8 +7 +1 +0 +0 +0\n.*PASS.*\n *8\n.*\n8 +8 +0 +0 +0 +7\n.*PASS.*\n *1$`)
	if !story.MatchString(output) {
		t.Errorf("the demo told another story:\n%s", output)
	}
	if left := sh.Run(`ls -A "$HOME"`); left != "" {
		t.Errorf("the demo left %q in the home", left)
	}
}
