package main

import (
	"os"
	"testing"

	"bobr/lib/testkit"
)

// steps defines "step NAME TEXT", which builds a directory and a bundle of one file, under that name.
const steps = `step() {
	cat > bobr.yaml <<END
goals: [$1]
nodes:
  file: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: "the same", executable: false}]}}}
  own: {tag: Command, config: {argv: [sh, -c, 'echo $2 > f; : > "\$C/$2"'], outputs: [f], host: any, cache_dirs: [C]}}
  $1: {tag: Bundle, inputs: {file: file, own: own}}
END
	bobr-hash pin bobr.yaml | bobr-realize --quiet --field outcome 2>&1
}
`

func TestTwoUsersShareAStoreInASetgidHome(t *testing.T) {
	first, second := testkit.Unprivileged(t), testkit.Nobody(t)
	second.GID = first.GID
	home := testkit.TempDir(t)
	if os.Chown(home, 0, first.GID) != nil || os.Chmod(home, 0o775|os.ModeSetgid) != nil {
		t.Fatal("cannot prepare the home")
	}
	shellOf := func(user *testkit.User) *testkit.Shell {
		sh := user.NewShell(t, "bobr-store", "bobr-hash", "bobr-realize", "bobr-cache")
		sh.Env = append(sh.Env, "BOBR_HOME="+home)
		return sh
	}
	a, b := shellOf(first), shellOf(second)
	const start = "umask 002\n" + steps
	expect(a, start+"step app a; mkdir dir; echo a > dir/f; bobr-store add --fs-tree dir --field kind", "built\nfs-tree")
	expect(b, start+"step app a; step app b; bobr-store keep app --field kept; bobr-store cat app/own", "exact\nbuilt\ntrue\nb")
	expectFailure(b, "mkdir dir; : > dir/f; bobr-store add --fs-tree dir", 2, "belong to another user")
	expect(a, start+"step app b; step app c", "exact\nbuilt")

	// The command cache keeps a private result and its path sets unreadable to the other user, which is no damage.
	expect(b, `umask 002; echo secret > in; bobr-cache sh -c 'umask 077; cat in > key'; find "$BOBR_HOME/store/objects" -perm 600 | wc -l`, "2")
	a.Run("bobr-store verify; bobr-store ls; bobr-store gc")

	// Each collects their own directories, and leaves the store sound.
	const collect = "bobr-store gc --min-age 0 --older-than 0 > /dev/null 2>&1"
	b.Run(collect)
	expect(a, "bobr-store verify; "+collect+"; bobr-store verify; bobr-store du --field objects", "2")
}

// twoResults defines "copy TEXT", a step whose results all have the name "out".
const twoResults = `
	copy() { echo $1 > in; rm -f out; bobr-realize exec --quiet --host any --in in --out out --field outcome -- cp in out; }
`

func TestAnOlderResultIsRestoredFromAReadOnlyStore(t *testing.T) {
	sh := withOwnStore(testkit.Nobody(t).NewShell(t, "bobr-realize"))
	expect(sh, twoResults+"copy old; copy new; chmod -R a-w store; copy old; cat out", "built\nbuilt\nexact\nold")
}

func TestAnOlderResultIsRestoredFromAFullStore(t *testing.T) {
	sh := newShell(t, "bobr-realize")
	testkit.MountNamespace(t, "--map-root-user")
	got := sh.Run(`mkdir store; unshare --map-root-user --mount sh -euc "$1"`, twoResults+`mount -t tmpfs -o size=1m,nr_inodes=200 full store
		copy old; copy new; cat /dev/zero > store/filler || :
		n=0; while true > store/filler$n; do n=$((n + 1)); done
		copy old; cat out`)
	if got != "built\nbuilt\nexact\nold" {
		t.Errorf("printed %q", got)
	}
}
