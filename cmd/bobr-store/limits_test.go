package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/upkeep"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

// Read-only directories and unreadable files stop nothing, with or without subordinate ids.
func TestAsAnUnprivilegedUser(t *testing.T) {
	for name, user := range map[string]func(testing.TB) *testkit.User{"range": testkit.Unprivileged, "no range": testkit.Nobody} {
		t.Run(name, func(t *testing.T) {
			sh := withOwnStore(user(t).NewShell(t, "bobr-store"))
			sh.Run(`mkdir -p tree/closed; echo x > tree/closed/x; chmod 444 tree/closed/x; chmod 555 tree/closed tree
				bobr-store add tree --name plain
				chmod 0 tree/closed/x
				bobr-store add --fs-tree tree --name tree
				bobr-store root tree
				for name in tree plain tree tree plain; do echo $name | bobr-store checkout --to out; done
				mkdir -p store/.tmp~dead/closed/x; chmod 0 store/.tmp~dead/closed`)
			expect(sh, "bobr-store cat tree/closed/x; bobr-store show tree/closed/x --field uid; bobr-store verify; ls -A", "x\n0\nout\nstore\ntree")
			sh.Run("chmod 555 store/object-refs/plain/closed store/object-refs/plain/; bobr-store keep --remove plain tree; bobr-store gc --min-age 0")
			expect(sh, "cd store; find objects fs-trees .tmp* -mindepth 1 2> /dev/null || :", "")
		})
	}
}

func TestRootDoesNotRepairAnotherUsersFsFiles(t *testing.T) {
	user := withOwnStore(testkit.Unprivileged(t).NewShell(t, "bobr-store"))
	user.Run("mkdir tree; echo x > tree/x; bobr-store add --fs-tree tree")
	expectFailure(newShell(t), "bobr-store verify --repair --store "+user.Dir+"/store", 2, "another user")
	expect(user, "bobr-store verify", "")
}

func TestAPopularFileIsCopiedAtTheLinkLimit(t *testing.T) { // S16
	sh := newShell(t)
	sh.Run("mkdir tree links; echo x > tree/a; cp tree/a tree/b; bobr-store add --fs-tree tree --name tree")
	file := sh.Dir + "/" + sh.Run("echo store/fs-files/*/*")
	const ext4Limit = 65000 // elsewhere there may be no limit, and then links simply go on working
	for i := 0; i < ext4Limit && os.Link(file, sh.Dir+"/links/"+strconv.Itoa(i)) == nil; i++ {
	}
	expect(sh, `cat "$(bobr-store root tree --field path)"/*; bobr-store verify`, "x\nx")
}

// onSmallDisk runs a script with a store on a private tmpfs of 1 MiB and 200 inodes.
func onSmallDisk(sh *testkit.Shell, script string) string {
	testkit.MountNamespace(sh.T)
	return sh.Run(`mkdir store; exec unshare --mount sh -euc "mount -t tmpfs -o size=1m,nr_inodes=200 none store; $1"`, script)
}

func TestAFullDiskIsRefusedCleanlyAndCanBeCollected(t *testing.T) { // S4
	sh := newShell(t)
	sh.Run("mkdir small big; echo x > small/x; head -c 2000000 /dev/zero > big/x")
	lines := strings.Split(onSmallDisk(sh, `
		bobr-store add small --name a > /dev/null
		bobr-store add --fs-tree small --name b > /dev/null
		bobr-store root b > /dev/null
		bobr-store checkout a --to out > /dev/null # across file systems
		find store | sort > before
		bobr-store add big 2> errors || echo $?
		bobr-store add --fs-tree big 2>> errors || echo $?
		find store | sort | cmp - before

		cat /dev/zero 2> /dev/null > store/filler || :
		i=0; while touch store/filler$i 2> /dev/null; do i=$((i + 1)); done
		bobr-store verify
		bobr-store keep --remove a b > /dev/null
		cat /dev/zero 2> /dev/null >> store/filler || :
		while touch store/filler$i 2> /dev/null; do i=$((i + 1)); done
		bobr-store gc --min-age 0
		bobr-store add small > /dev/null`), "\n")
	if got := decode[upkeep.Collection](t, lines[2]); lines[0]+lines[1] != "11" || got.Objects != 2 || got.FsTrees != 1 {
		t.Errorf("got %q", lines)
	}
	expect(sh, "grep -c 'no space left' errors; cat out/x", "2\nx")
}

func TestNamesThatCollideOnRestoreAreRefused(t *testing.T) { // S20
	// A file system that folds case fails the second name's creation just as this does.
	at := disk.At(t.TempDir() + "/name")
	first, second := at.WriteFile(disk.Form{Mode: 0o644}, []byte("one")), at.WriteFile(disk.Form{Mode: 0o644}, []byte("two"))
	if kept, _ := os.ReadFile(at.Name); first != nil || !strings.Contains(fault.HintOf(second), "letter case") || string(kept) != "one" {
		t.Fatalf("got %v, then %v, leaving %q", first, second, kept)
	}
}
