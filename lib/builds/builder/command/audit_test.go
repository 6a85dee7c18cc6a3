//go:build linux

package command_test

import (
	"os"
	"testing"

	"bobr/lib/testkit"
)

func TestFileThatWasLookedForMustBeDeclared(t *testing.T) {
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		const script = `[ ! -f .env ] || . ./.env; [ ! -e conf/more ] || exit 3; echo "${OPT-none}" >out`
		sh.Run("echo OPT=1 >.env; mkdir conf; touch out conf/other")
		expectFailure(t, try(sh, nil, script), `looked for ".env"`, "make it an input")
		// Something that the tracer cannot account for does not hide what comes after it.
		expectFailure(t, try(sh, nil, "cat /proc/uptime; "+script), `looked for ".env"`)
		expectOutcome(t, try(sh, config{"ignore": list(".env")}, script), "built")
		expect(t, sh.Run("bobr-store cat c/out"), "none")

		expectFailure(t, try(sh, nil, "cat "+sh.Dir+"/secret >out || true"), "tried to read", "/secret", "tools")
	})
}

func TestProgramOnTheCallersPathMustBeDeclared(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	sh.Run(`mkdir mine; for name in uname only-mine; do printf '#!/bin/sh\necho mine\n' >mine/$name; chmod +x mine/$name; done`)
	const path = `PATH=$PWD/mine:$PATH`
	expectFailure(t, tryAfter(sh, path, nil, "uname >out"), "on your PATH uname is "+sh.Dir+"/mine/uname", "add uname to tools")
	expectFailure(t, tryAfter(sh, path, nil, "env uname >out"), "on your PATH uname is")
	expectFailure(t, tryAfter(sh, path, nil, "only-mine >out || true"), "looked for the program only-mine")
	expectOutcome(t, tryAfter(sh, path, config{"ignore": list("only-mine")}, "only-mine >out || true"), "built")
	for tool, want := range map[string]string{"uname": "mine", "/bin/uname": "Linux"} {
		expectOutcome(t, tryAfter(sh, path, config{"tools": list(tool)}, "uname >out"), "built")
		expect(t, sh.Run("bobr-store cat c/out"), want)
	}
}

func TestLinkIntoThePrivateDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	expectFailure(t, try(sh, nil, `mkdir out; touch out/a; ln -s "$PWD/out/a" out/b`), `"out/b" is a link into`, "relative")
	expectOutcome(t, try(sh, nil, `mkdir out; touch out/a; ln -s a out/b; ln -s /etc out/c`), "built")
}

// The installation is mounted over /usr/games, in a mount namespace of the test's own.
func TestSystemFileOfNoPackageMustBeDeclared(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "dpkg")
	sh := newShell(t, testkit.Self)
	if _, err := os.Stat("/usr/games"); err != nil || sh.Try("unshare -rm mount --bind src /usr/games").Code != 0 {
		t.Skip("nothing can be mounted over /usr/games in a user namespace")
	}
	build := func(version string, changes config) testkit.Result {
		changes["host"] = nil
		return sh.Try(`mkdir -p games/kit/lib; echo "$2" >games/kit/lib/version
			unshare -rm sh -ec 'mount --bind games /usr/games; eval "$0"' "$3" "$1"`,
			configOf(changes, "cat /usr/games/kit/lib/version >out"), version, pinScript+"; "+realizeScript)
	}
	expectFailure(t, build("1", config{}), "/usr/games/kit/lib/version", "add /usr/games/kit to tools")
	for _, version := range []string{"1", "2"} {
		expectOutcome(t, build(version, config{"tools": list("/usr/games/kit")}), "built")
		expect(t, sh.Run("bobr-store cat c/out"), version)
	}
}

func TestOrphansAreReapedWhileTheCommandRuns(t *testing.T) {
	t.Parallel()
	expectOutcome(t, try(newShell(t, testkit.Self), nil, `(sleep 1000 & echo $! >out); kill "$(cat out)"
		while kill -0 "$(cat out)" 2>/dev/null; do sleep 0.01; done`), "built")
}
