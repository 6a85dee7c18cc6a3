//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// Whichever step of fetching or adopting fails, the build prints the same and the store verifies. The next build runs nothing.
func TestFetchingSurvivesAFaultAtAnyStep(t *testing.T) {
	testkit.Program(t, "make")
	const printed = "1\n2\n3\n" // the later ones come in a bundle
	ci := newShelf(t)
	ci.write("Makefile", "all: 1 2 3\n1 2 3:\n\t@bobr-cache --relocatable --env LANG echo $@\n")
	ci.publish("make")
	build := "make -f " + ci.Dir + "/Makefile"
	prepare := func(t *testing.T) *testkit.Shell {
		sh := testkit.NewShell(t, teamPrograms...)
		sh.Env = append(sh.Env, "BOBR_PROVIDERS="+ci.Dir+"/providers.yaml")
		return sh
	}
	shell{prepare(t)}.expect("remote_hits=3", build)
	sweep.Run(t, prepare, "exec "+build, func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
		if (broken.Code != 0 || broken.Stdout != printed) && !strings.Contains(broken.Stderr, "Killed") {
			t.Errorf("a fault in the cache changed the build: %+v", broken)
		}
		laptop := shell{sh}
		laptop.Run(`test ! -e "$BOBR_HOME/store" || bobr-store verify`)
		laptop.counts()
		expectMatch(t, "the next build", laptop.Run(build)+"\n", "^"+printed+"$")
		expectMatch(t, "its count", laptop.counts(), `^((remote_)?hits=\d ?)+$`)
		laptop.expect("hits=3", build)
	})
}

// goBodies are entries of Go's cache. A request for one has its index plus one as ID.
var goBodies = []string{"an archive", "ok  \texample.org/app\t0.1s\n", strings.Repeat("large", 100_000)}

func goRequests(command string, ids ...int) string {
	var text strings.Builder
	lines := json.NewEncoder(&text)
	for _, id := range ids {
		body := []byte(goBodies[id-1])
		action := sha256.Sum256(body)
		request := map[string]any{"ID": id, "Command": command, "ActionID": action[:]}
		if command == "put" {
			request["BodySize"] = len(body)
		}
		_ = lines.Encode(request) // these types always encode
		if command == "put" {
			_ = lines.Encode(body)
		}
	}
	return text.String()
}

// countRightPaths checks the files that the responses name. Those outside the store end with the session, and are not counted.
func countRightPaths(t *testing.T, responses string) (count int) {
	t.Helper()
	for line := range strings.Lines(responses) {
		var r struct {
			ID       int
			DiskPath string
		}
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		if r.DiskPath == "" || strings.Contains(r.DiskPath, "/bobr-go-") {
			continue
		}
		if content, err := os.ReadFile(r.DiskPath); string(content) != goBodies[r.ID-1] {
			t.Errorf("request %d was given %.40q: %v", r.ID, content, err)
		}
		count++
	}
	return count
}

// Whichever step of a get or a put fails, each request is answered, and no answer is ever a wrong file.
func TestGoCacheSurvivesAFaultAtAnyStep(t *testing.T) {
	t.Parallel()
	const serve = "bobr-cache gocacheprog < "
	prepare := func(t *testing.T) *testkit.Shell {
		sh := newShell(t)
		sh.Env = append(sh.Env, "GOTMPDIR="+sh.Dir)
		sh.write("first", goRequests("put", 1))
		sh.write("swept", goRequests("get", 1, 2)+goRequests("put", 1, 2, 3))
		sh.write("puts", goRequests("put", 1, 2, 3))
		sh.write("gets", goRequests("get", 1, 2, 3))
		sh.Run(serve + "first")
		return sh.Shell
	}
	sweep.Run(t, prepare, "exec "+serve+"swept", func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
		const greetingAndAnswers = 6
		if killed := broken.Code == -1; !killed && (broken.Code != 0 || strings.Count(broken.Stdout, "\n") != greetingAndAnswers) {
			t.Errorf("a fault in the cache broke the protocol: %+v", broken)
		}
		countRightPaths(t, broken.Stdout)
		if countRightPaths(t, sh.Run("bobr-store verify; "+serve+"gets")) == 0 {
			t.Error("the earlier entry was lost")
		}
		if hits := countRightPaths(t, sh.Run(serve+"puts > /dev/null; "+serve+"gets")); hits != len(goBodies) {
			t.Errorf("%d entries are found after they were put again", hits)
		}
	})
}
