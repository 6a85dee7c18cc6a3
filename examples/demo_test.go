package examples

import (
	"os/exec"
	"regexp"
	"testing"

	"bobr/lib/testkit"
)

func TestDemoShowsReuseAndLeavesTheHomeAlone(t *testing.T) {
	testkit.Program(t, "make")
	testkit.Program(t, "cc")
	sh := testkit.NewShell(t)
	build := exec.Command("go", "build", "-o", sh.Dir+"/chat", "../scripts/dev/chat") // with our own home, which has Go's caches
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	sh.Env = append(sh.Env, "BOBR_DEMO_CHAT="+sh.Dir+"/chat")
	output := sh.Run(`"$1"/examples/demo/demo.sh`, testkit.Root(t))
	story := regexp.MustCompile(`(?s)misses\n3\n.*hits\n3\n.*misses\n4\n.*\nthe input file calculate.c changed` +
		`.*\n8 +6 +2 +0 +0 +0\n.*COMPLETE.*\n0.375\n.*\n1\n.*\n8 +7 +1 +0 +0 +7\n.*PASS.*"calls":17,`)
	if !story.MatchString(output) {
		t.Errorf("the demo told another story:\n%s", output)
	}
	if left := sh.Run(`ls -A "$HOME"`); left != "" {
		t.Errorf("the demo left %q in the home", left)
	}
}
