package main

import (
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

const (
	makeTree = `mkdir -p tree/sub; echo a > tree/a; echo b > tree/sub/b; ln -s a tree/link; head -c 300000 /dev/zero > tree/big
`
	addBoth = makeTree + `bobr-store add tree --name plain; bobr-store add --fs-tree tree --name tree
`
	sameAsTree = `bobr-hash tree out --field object_hash | uniq | wc -l | grep -qx ' *1'`
)

// Whichever step fails or is the last, the store verifies and the same command then succeeds.
func TestEveryWritePathSurvivesAFaultAtEachStep(t *testing.T) {
	for name, c := range map[string]struct{ prepare, command, always, done string }{
		"add": {
			prepare: makeTree + "echo old > old; bobr-store add old --name it",
			command: "add tree --name it",
			always:  "bobr-store show it",
			done:    "bobr-store checkout it --to out; " + sameAsTree,
		},
		"add an fs-tree": {
			prepare: makeTree,
			command: "add --fs-tree tree --name it",
			done:    "bobr-store checkout it --to out; " + sameAsTree,
		},
		"root": {
			prepare: addBoth,
			command: "root tree",
			done:    "ln -s store/fs-tree-refs/tree link; cp -a link/. out; " + sameAsTree,
		},
		"checkout": {
			prepare: addBoth + "bobr-store checkout plain/sub --to out",
			command: "checkout plain --to out --force",
			always:  "test \"$(ls out)\" = b || " + sameAsTree,
			done:    sameAsTree,
		},
		"gc": {
			prepare: addBoth + "bobr-store root tree; bobr-store add --fs-tree tree/sub --name kept; bobr-store keep --remove plain tree",
			command: "gc --min-age 0",
			always:  "bobr-store cat kept/b",
			done:    "test $(bobr-store du --field objects)$(bobr-store du --field fs_files) = 11; ! ls -AR store | grep tmp~",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sweep.Run(t, prepared(c.prepare), "exec bobr-store "+c.command, func(t *testing.T, sh *testkit.Shell, r testkit.Result) {
				if r.Code > 1 || (r.Code == 1 && r.Stdout != "") {
					t.Errorf("got %+v", r)
				}
				sh.Run("bobr-store verify\n" + c.always)
				if r.Code != 0 {
					sh.Run("bobr-store " + c.command)
				}
				sh.Run(c.done + "\nbobr-store verify")
			})
		})
	}
}

func TestRepairSurvivesAFaultAtEachStep(t *testing.T) {
	damaged := prepared(addBoth + `bobr-store root tree; rm store/kept/*
		echo x >> store/object-refs/plain/a; echo x >> store/fs-tree-refs/tree/a`)
	sweep.Run(t, damaged, "exec bobr-store verify --repair", func(_ *testing.T, sh *testkit.Shell, _ testkit.Result) {
		sh.Run("bobr-store verify --repair; bobr-store verify\n" + "rm -r tree; " + addBoth + "bobr-store root tree; bobr-store verify")
	})
}

func prepared(script string) func(*testing.T) *testkit.Shell {
	return func(t *testing.T) *testkit.Shell {
		sh := newShell(t)
		sh.Run(script)
		return sh
	}
}

func TestWhatIsInPlaceIsNotFlushedAgain(t *testing.T) {
	testkit.Program(t, "strace")
	const again = "bobr-store root tree; bobr-store checkout plain/a --to a"
	sh := prepared(addBoth + again)(t)
	expect(sh, "strace -f -o trace -e trace=fsync,fdatasync,syncfs sh -ec '"+again+"' > /dev/null; grep -c sync trace || :", "0")
}

// Where rename takes no flags, as on NFS, adding and restoring still work.
func TestWithoutRenameFlags(t *testing.T) {
	testkit.Program(t, "strace")
	sh := prepared(makeTree)(t)
	sh.Run(`strace -f -o trace -e trace=renameat2 -e inject=renameat2:error=EINVAL sh -euc '
		bobr-store add tree --name plain; bobr-store add --fs-tree tree --name tree; bobr-store root tree
		bobr-store checkout plain/sub --to out; bobr-store checkout tree --to out'
		grep -q INJECTED trace; bobr-store verify; ` + sameAsTree)
	expect(sh, "ls -A", "out\nstore\ntrace\ntree")
}

func TestADirectoryThatCouldNotBeMarkedIsNotPutInPlace(t *testing.T) { // S4
	testkit.Program(t, "strace")
	sh := prepared(addBoth)(t)
	expectFailure(sh, "strace -f -o trace -e inject=lsetxattr:error=ENOSPC bobr-store checkout plain --to out", 1, "no space left")
	sh.Run("bobr-store checkout plain --to out; " + sameAsTree)
}

func TestReplacingADamagedCopySurvivesAFaultAtEachStep(t *testing.T) {
	const add = "bobr-store add dir --name dir"
	sweep.Run(t, func(t *testing.T) *testkit.Shell {
		sh := newShell(t)
		sh.Run("mkdir dir; echo sound > dir/f; echo too > dir/g; " + add + "; rm store/objects/*/f")
		return sh
	}, add, func(_ *testing.T, sh *testkit.Shell, result testkit.Result) {
		if result.Code != 0 {
			sh.Run(add)
		}
		expect(sh, "bobr-store verify; bobr-store cat dir/f", "sound")
	})
}
