//go:build linux

package sandbox_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

type object = map[string]any

// bench is a user's directory with a busybox root in ./root and a file in ./data.
type bench struct {
	*testkit.Shell
	account testkit.Account
}

// empty clears the store, which rm cannot where it has directories of subordinate ids.
const empty = "bobr-store gc --min-age 0s --max-size 0"

func newBench(t *testing.T, account testkit.Account) bench {
	t.Helper()
	busybox := testkit.Sandbox(t)
	b := bench{account.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store"), account}
	t.Cleanup(func() { b.Try(empty) })
	b.Run(`mkdir -p root/bin root/etc/empty data; cp "$1" root/bin; ln -s busybox root/bin/sh
		for c in cat chmod chown cp env find grep hostname id ip kill ln ls mkdir mkfifo mount mv nc ps rm rmdir \
			setsid sleep sort stat touch; do ln -s busybox root/bin/$c; done
		echo original >root/etc/conf; ln -s conf root/etc/link; ln -s /etc root/tmp; echo given >data/file`, busybox)
	if account == testkit.Self && os.Geteuid() != 0 {
		if r := b.realize(sandbox(user("true"))); strings.Contains(r.Stderr, "without a subordinate id range") {
			b.account = testkit.Rangeless
		}
		b.Run(empty + `; rm -rf "$BOBR_HOME"`)
	}
	return b
}

func eachBench(t *testing.T, test func(*testing.T, bench)) {
	t.Helper()
	t.Parallel()
	testkit.EachAccount(t, func(t *testing.T, account testkit.Account) { test(t, newBench(t, account)) })
}

func root(script string) object {
	return object{"run_as": "root", "cwd": "/", "argv": []string{"sh", "-euc", script}}
}

func user(script string) object { return with(root(script), object{"run_as": "build-user"}) }

func with(base, changes object) object {
	maps.Copy(base, changes)
	return base
}

// sandbox is a node whose steps are named s0, s1 and so on.
func sandbox(steps ...object) object {
	for i, step := range steps {
		step["name"] = "s" + strconv.Itoa(i)
	}
	return object{"tag": "Sandbox", "inputs": object{"_rootfs": "rootfs", "data": "data"}, "config": object{"steps": steps}}
}

func install(steps ...object) object { return with(sandbox(steps...), object{"tag": "SandboxInstall"}) }

// write saves a recipe file whose goals are the nodes given, named n0, n1 and so on.
func (b bench) write(goals ...object) {
	b.T.Helper()
	attrs := object{"uid": 0, "gid": 0, "directory_mode": 0o755, "regular_file_mode": 0o644, "executable_file_mode": 0o755}
	nodes := object{
		"root": object{"tag": "Source", "origin": object{"tag": "Path", "path": "root"}},
		"data": object{"tag": "Source", "origin": object{"tag": "Path", "path": "data"}},
		"file": object{"tag": "Source", "origin": object{"tag": "Path", "path": "data/file"}},
		"rootfs": object{
			"tag": "FsTreeImport", "inputs": object{"input": "root"},
			"config": object{"install": object{"rules": []object{{"path": "**", "attrs": attrs}}}},
		},
	}
	var ids []string
	for i, goal := range goals {
		ids = append(ids, "n"+strconv.Itoa(i))
		nodes[ids[i]] = goal
	}
	data, err := json.Marshal(object{"goals": ids, "nodes": nodes})
	if err == nil {
		err = os.WriteFile(filepath.Join(b.Dir, "bobr.json"), data, 0o644)
	}
	if err != nil {
		b.T.Fatal(err)
	}
}

// realize builds the goals one after another, and so with one init. Stdout has their paths.
func (b bench) realize(goals ...object) testkit.Result {
	b.T.Helper()
	b.write(goals...)
	return b.Try(`bobr-hash pin bobr.json | HOST_SECRET=leaked bobr-realize --quiet --jobs 1 --field path 7<bobr.json`)
}

// build returns the path of the one goal, which must succeed.
func (b bench) build(goal object) string {
	b.T.Helper()
	r := b.realize(goal)
	if r.Code != 0 {
		b.T.Fatalf("exit %d\n%s", r.Code, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout)
}

// refuses checks that the goal fails, saying all of want, and publishes nothing.
func (b bench) refuses(goal object, want ...string) string {
	b.T.Helper()
	b.Run(`rm -f "$BOBR_HOME/store/object-refs/n0"`)
	r := b.realize(goal)
	if r.Code != 1 || r.Stdout != "" || b.Try(`test -L "$BOBR_HOME/store/object-refs/n0"`).Code == 0 {
		b.T.Errorf("exit %d, stdout %q; want a failure that says %q", r.Code, r.Stdout, want)
	}
	for _, text := range want {
		if !strings.Contains(r.Stderr, text) {
			b.T.Errorf("the error lacks %q:\n%s", text, r.Stderr)
		}
	}
	return r.Stderr
}

// expect checks what a root step prints.
func (b bench) expect(script, want string) {
	b.T.Helper()
	out := b.build(sandbox(root("exec >@{out}/said\n" + script)))
	b.equal(b.Run(`cat "$1/said"`, out), want)
}

func (b bench) equal(got, want string) {
	b.T.Helper()
	if got != want {
		b.T.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
