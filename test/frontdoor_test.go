package test_test

import (
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

func TestTheFrontDoorRunsCommandsAndDrivers(t *testing.T) {
	sh := testkit.NewShell(t)
	for line, same := range map[string]string{
		`echo hi > "a b"; bobr hash "a b"`:              `echo hi > "a b"; bobr-hash "a b"`,
		`bobr eval --help`:                              `bobr-eval.sh --help`,
		`bobr help store`:                               `bobr-store --help`,
		`bobr --version`:                                `bobr-store --version | sed s/-store//`,
		`bobr --complete store ve`:                      `bobr-store --complete ve`,
		`bobr --complete re | cut -f 1`:                 `printf 'realize\nrepo\n'`,
		`bobr --complete eval x --min-s`:                `echo --min-score`,
		`ln -s "$(command -v bobr)" door; ./door store`: `bobr-store`,
	} {
		if got, want := sh.Try(line), sh.Try(same); got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", line, got, want)
		}
	}
	if got := sh.Try("bobr ../nothing"); got.Code != 2 || !strings.Contains(got.Stderr, `unknown command "../nothing"`) {
		t.Errorf("an unknown command gave %+v", got)
	}
}

func TestTheFrontDoorListsEveryDriverAndOnlyWhatRuns(t *testing.T) {
	sh := testkit.NewShell(t)
	listing := sh.Run("bobr")
	drivers, _ := filepath.Glob(filepath.Join(testkit.Root(t), "scripts", "bobr-*.sh"))
	for _, driver := range drivers {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(driver), "bobr-"), ".sh")
		if !strings.Contains(listing, "\n  "+name+" ") {
			t.Errorf("%s is not listed", name)
		}
	}
	sh.Run(`bobr | awk '/^  / { print $1 }' | while read -r name; do bobr "$name" --help; done`)
}
