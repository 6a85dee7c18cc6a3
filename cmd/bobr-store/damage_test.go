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

// A result made from a damaged input would pass every later verification (S2, S10).
func TestNothingIsBuiltFromADamagedInput(t *testing.T) {
	const (
		object    = `echo altered > "$(realize dir)/f"`
		rootFile  = `echo altered > "$(realize tree > /dev/null; bobr-store root tree --field path)/f"`
		rootEntry = `root=$(realize tree > /dev/null; bobr-store root tree --field path); : > "$root/g"; rm "$root/g"`
	)
	for name, c := range map[string]struct {
		harm, node, file string
		sandboxed        bool
	}{
		"Bundle":                    {object, "bundle", "f", false},
		"FsTreeImport":              {object, "tree", "f", false},
		"Command":                   {object, "command", "f", false},
		"Sandbox":                   {object, "sandbox", "f", true},
		"Bundle of a root":          {rootFile, "root-bundle", "_f", false},
		"Command on a root":         {rootFile, "root-command", "f", false},
		"Sandbox on a root":         {rootFile, "root-sandbox", "f", true},
		"a root's directory's time": {rootEntry, "root-command", "f", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t, "bobr-realize")
			if c.sandboxed {
				sh.Run(`mkdir system; cp "$1" system/cp`, testkit.Sandbox(t))
			}
			sh.Run(consumers + c.harm)
			expectFailure(sh, consumers+"realize "+c.node, 1, "error[corrupt]")
			expectFailure(sh, "bobr-store show "+c.node, 1, "no ref or object")
			expect(sh, consumers+"{ bobr-store verify --repair; realize "+c.node+"; } > /dev/null; bobr-store cat "+c.node+"/"+c.file, "sound")
		})
	}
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

func TestAddingOverADamagedFsFileFails(t *testing.T) {
	for name, size := range map[string]string{"small": "10", "large": "300000"} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			sh.Run(`mkdir dir; printf "%$1s" sound > dir/f; bobr-store add --fs-tree dir
				stored=$(echo store/fs-files/*/*); touch -r "$stored" time
				printf "%$1s" wrong > "$stored"; touch -r time "$stored"`, size)
			expectFailure(sh, "bobr-store add --fs-tree dir", 1, "verify --repair")
			expect(sh, "{ bobr-store verify --repair || :; bobr-store add --fs-tree dir --name dir; } > /dev/null; bobr-store cat dir/f | tr -d ' '", "sound")
		})
	}
}
