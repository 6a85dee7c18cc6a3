package main

import (
	"testing"

	"bobr/lib/testkit"
)

// consumers defines "realize NODE" for builders that read the directory dir, or
// a root made of it. Whichever is realised, its file f holds "sound".
const consumers = `mkdir -p dir; echo sound > dir/f; chmod +x dir/f
cat > bobr.yaml <<'END'
goals: [dir]
nodes:
  dir: {tag: Source, origin: {tag: Path, path: dir}}
  tree: {tag: FsTreeImport, inputs: {input: dir}, config: &install {install: {rules: [{path: "**",
    attrs: {uid: 0, gid: 0, directory_mode: 0o755, executable_file_mode: 0o4755}}]}}}
  bundle: {tag: Bundle, inputs: {f: dir}}
  command: {tag: Command, inputs: {in: dir}, config: {argv: [cp, in/f, f], outputs: [f], host: any}}
  root-bundle: {tag: Bundle, inputs: {_f: tree}}
  root-command: {tag: Command, inputs: {_in: tree}, config: {argv: [cp, _in/f, f], outputs: [f], host: any}}
  system: {tag: Source, origin: {tag: Path, path: system}}
  rootfs: {tag: FsTreeImport, inputs: {input: system}, config: *install}
  sandbox: {tag: Sandbox, inputs: {_rootfs: rootfs, in: dir}, config: {steps: [{name: s, run_as: root, cwd: /, argv: [/cp, "@{in}/f", "@{out}"]}]}}
  root-sandbox: {tag: Sandbox, inputs: {_rootfs: rootfs, _in: tree}, config: {steps: [{name: s, run_as: root, cwd: /, argv: [/cp, "@{_in}/f", "@{out}"]}]}}
END
realize() { bobr-hash pin bobr.yaml --goal $1 | bobr-realize --quiet --field path; }
`

// quietly defines "alter FILE", which changes a file as a failing disk would, leaving its time.
const quietly = `alter() { touch -r "$1" time; echo altered > "$1"; touch -r time "$1"; }
`

// A result made from a damaged input would pass every later verification.
func TestNothingIsBuiltFromADamagedInput(t *testing.T) {
	const (
		object   = `"$(realize dir)/f"`
		rootFile = `"$(realize tree > /dev/null; bobr-store root tree --field path)/f"`
	)
	for name, c := range map[string]struct {
		victim, node, file string
		sandboxed          bool
	}{
		"Bundle":            {object, "bundle", "f", false},
		"FsTreeImport":      {object, "tree", "f", false},
		"Command":           {object, "command", "f", false},
		"Sandbox":           {object, "sandbox", "f", true},
		"Bundle of a root":  {rootFile, "root-bundle", "_f", false},
		"Command on a root": {rootFile, "root-command", "f", false},
		"Sandbox on a root": {rootFile, "root-sandbox", "f", true},
	} {
		prepare := func(t *testing.T) *testkit.Shell {
			t.Parallel()
			sh := newShell(t, "bobr-realize")
			if c.sandboxed {
				sh.Run(`mkdir system; cp "$1" system/cp`, testkit.Sandbox(t))
			}
			return sh
		}
		rebuild := "realize " + c.node + " > /dev/null; bobr-store verify; bobr-store cat " + c.node + "/" + c.file
		t.Run(name+", written to", func(t *testing.T) {
			expect(prepare(t), consumers+"echo altered > "+c.victim+"; "+rebuild, "sound")
		})
		t.Run(name+", altered quietly", func(t *testing.T) {
			sh := prepare(t)
			sh.Run(consumers + quietly + "alter " + c.victim)
			expectFailure(sh, consumers+"realize "+c.node, 1, "error[corrupt]")
			expectFailure(sh, "bobr-store show "+c.node, 1, "no ref or object")
			expect(sh, consumers+"bobr-store verify --repair > /dev/null; "+rebuild, "sound")
		})
	}
}

func TestAChangedRootIsMadeAgain(t *testing.T) {
	sh := newShell(t, "bobr-realize")
	sh.Run(consumers + `root=$(realize tree > /dev/null; bobr-store root tree --field path)
		touch -r "$root" time; : > "$root/g"; touch -r time "$root"`)
	expect(sh, consumers+`realize root-command > /dev/null; bobr-store verify; ls store/fs-trees/*`, "f")
}

// The rebuilt result may have another hash; the store verifies all the same.
func TestADamagedResultIsRebuiltInTheSameCall(t *testing.T) {
	testkit.Program(t, "setarch") // it feigns a kernel without tracing, where exec restores from the named object
	const step = `step() { setarch --uname-2.6 bobr-realize exec --quiet --host any --out out --field outcome -- sh -c 'mkdir out; echo sound > out/f; cat /proc/sys/kernel/random/uuid > out/id'; }
		stored() { echo store/object-refs/*/out; }
	`
	for name, harm := range map[string]string{
		"a file deleted":         `rm "$(stored)/f"`,
		"a file altered quietly": `alter "$(stored)/f"`,
		"a FIFO added":           `mkfifo "$(stored)/pipe"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t, "bobr-realize")
			expect(sh, quietly+step+"step; "+harm+"; rm -r out; step; cat out/f; step; bobr-store verify; ls store/damaged | wc -l",
				"built\nbuilt\nsound\nexact\n1")
		})
	}
}

func TestAStoreThatLostItsTimesStillHits(t *testing.T) {
	expect(newShell(t, "bobr-realize"), consumers+`realize tree > /dev/null; realize bundle > /dev/null; find store -exec touch -h {} +
		bobr-hash pin bobr.yaml --goal tree --goal bundle | bobr-realize --quiet --field outcome`, "exact\nexact")
}

func TestABundleDoesNotTakeTheModeOfAnFsFile(t *testing.T) {
	expect(newShell(t, "bobr-realize"), consumers+`ls -l "$(realize root-bundle)/_f" | cut -c 1-10`, "-rwxr-xr-x")
}

func TestAPartOfADamagedObjectIsNotCheckedOut(t *testing.T) {
	sh := newShell(t)
	sh.Run(`mkdir -p dir/sub; echo sound > dir/sub/f; bobr-store add dir --name dir
		bobr-store checkout dir/sub/f --to f; echo wrong > store/object-refs/dir/sub/f`)
	expectFailure(sh, "bobr-store checkout dir/sub/f --to f", 1, "verify --repair")
	expectFailure(sh, "bobr-store checkout dir/sub --to sub", 1, "verify --repair")
	expect(sh, "cat f; ls", "sound\ndir\nf\nstore")
}

func TestAddingAgainReplacesADamagedCopy(t *testing.T) {
	for name, c := range map[string]struct{ flag, size, stored string }{
		"an object":       {"", "10", "store/objects/*/f"},
		"a small fs-file": {"--fs-tree", "10", "store/fs-files/*/*"},
		"a large fs-file": {"--fs-tree", "300000", "store/fs-files/*/*"},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			add := "bobr-store add " + c.flag + " dir --name dir"
			sh.Run(quietly+`mkdir dir; printf "%$1s" sound > dir/f; `+add+"; alter "+c.stored, c.size)
			expectFailure(sh, add, 0, "it was moved to")
			expect(sh, "bobr-store verify; bobr-store cat dir/f | tr -d ' '", "sound")
		})
	}
}
