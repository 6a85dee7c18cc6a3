package main

import (
	"strings"
	"testing"
)

// buildAll makes a file, a directory and an fs-tree, and materialises that.
const buildAll = `cat > bobr.yaml <<'END'
goals: [file, dir, tree]
nodes:
  file: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: "file content", executable: false}]}}}
  dir: {tag: Tree, config: {tree: {entries: [{type: file, path: a/f, text: "inner content", executable: false}]}}}
  tree:
    tag: FsTreeImport
    inputs: {input: dir}
    config: {install: {rules: [{path: "**", attrs: {uid: 0, gid: 0, directory_mode: 493, regular_file_mode: 420}}]}}
END
bobr-hash pin bobr.yaml | bobr-realize --quiet > /dev/null
bobr-store root tree > /dev/null`

// Whatever is done to whichever content, verify names it and the run after a repair restores it.
func TestDamageIsNamedAndHealed(t *testing.T) {
	// Each prints the entry that verify must name, and sets $file to a regular file of it.
	victims := map[string]string{
		"file":      `entry=objects/$(bobr-store show file --field object_hash); file=$entry`,
		"directory": `entry=objects/$(bobr-store show dir --field object_hash); file=$entry/a/f`,
		"manifest":  `entry=objects/$(bobr-store show tree --field object_hash); file=$entry`,
		"fs-file":   `entry=$(cd store; echo fs-files/*/*); file=$entry`,
		"root":      `entry=fs-trees/$(bobr-store show tree --field object_hash); file=$entry/a/f`,
	}
	harms := map[string]string{
		"emptied":  `: > "store/$file"`,
		"altered":  `printf X | dd of="store/$file" bs=1 seek=3 conv=notrunc 2> /dev/null`,
		"mode":     `chmod +x "store/$file"`,
		"deleted":  `rm "store/$file"`,
		"replaced": `rm "store/$file"; mkfifo "store/$file"`,
	}
	for victim, find := range victims {
		for harm, inflict := range harms {
			t.Run(victim+" "+harm, func(t *testing.T) {
				t.Parallel()
				sh := newShell(t, "bobr-realize")
				sh.Run(buildAll)
				entry := sh.Run(find + "\n" + inflict + "\necho $entry")
				if victim == "root" && harm != "deleted" && harm != "replaced" {
					entry = "fs-files/" // the same inode
				}
				expectFailure(sh, "bobr-store verify", 1, `"path":"`+entry)
				if repairs := sh.Run("bobr-store verify --repair --field repaired"); strings.Contains(repairs, "false") {
					t.Fatalf("not all was repaired:\n%s", repairs)
				}
				expect(sh, "bobr-store verify", "")
				sh.Run(buildAll)
				expect(sh, "bobr-store verify; bobr-store cat file dir/a/f tree/a/f; cat store/fs-tree-refs/tree/a/f",
					"file content"+strings.Repeat("inner content", 3))
			})
		}
	}
}

func TestMalformedAndStrayEntriesAreMovedAside(t *testing.T) {
	sh := newShell(t)
	sh.Run(`echo x > x; hash=$(bobr-store add x --field object_hash)
		ln -s /etc/passwd store/builds/$hash; : > store/object-refs/plain; : > store/objects/stray; mkdir store/fs-files/stray
		: > store/objects/.hidden`)
	expect(sh, "bobr-store verify --repair --field fault | sort | uniq -c | tr -s ' '", " 2 malformed\n 2 stray")
	expect(sh, "bobr-store verify; cd store/damaged/*; ls", "builds\nfs-files\nobject-refs\nobjects")
}

func TestKeptContentIsReportedUntilItIsBack(t *testing.T) {
	sh := newShell(t)
	sh.Run(`mkdir d; echo x > d/x; bobr-store add d --name plain; bobr-store add --fs-tree d --name tree
		echo y > store/object-refs/plain/x; touch store/fs-files/*/*`)
	r := expectFailure(sh, "bobr-store verify --repair --field repaired", 1, "this content is kept")
	if r.Stdout != "false\nfalse\nfalse\n" {
		t.Errorf("repaired: %q", r.Stdout)
	}
	expectFailure(sh, "bobr-store verify", 1, `"fault":"missing"`)
	sh.Run("bobr-store add d; bobr-store add --fs-tree d")
	expect(sh, "bobr-store verify; bobr-store cat plain/x tree/x", "x\nx")
}

// A manifest that was cut short or overwritten must pass neither for a smaller tree nor for a plain file.
func TestADamagedManifestLosesNoFiles(t *testing.T) {
	for name, damage := range map[string]string{
		"last line lost": `sed '$d' $manifest > cut; cat cut > $manifest`,
		"emptied":        `: > $manifest`,
		"zeroed":         `head -c 200 /dev/zero > $manifest`,
	} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			sh.Run(`mkdir tree; echo a > tree/a; echo b > tree/b; bobr-store add --fs-tree tree --name it
				bobr-store checkout it --to out; manifest=store/object-refs/it; ` + damage)
			expectFailure(sh, "bobr-store checkout it --to out", 1, "--repair")
			expectFailure(sh, "bobr-store gc --min-age 0", 1, "--repair")
			expectFailure(sh, "bobr-store verify --repair", 1, "this content is kept")
			expect(sh, "bobr-store gc --min-age 0 > /dev/null; cat store/fs-files/*/* out/* | sort", "a\na\nb\nb")
		})
	}
}

// What repair moves aside may be the only copy of something kept, damaged in one byte.
func TestDamagedContentStaysWhileItIsKept(t *testing.T) {
	for name, damage := range map[string]string{
		"directory": "bobr-store add tree --name it; echo more >> store/object-refs/it/a",
		"fs-tree":   "bobr-store add --fs-tree tree --name it; echo more | tee -a store/fs-files/*/*",
	} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			sh.Run("mkdir tree; echo precious > tree/a; " + damage)
			expectFailure(sh, "bobr-store verify --repair", 1, "this content is kept")
			const collect = "bobr-store gc > /dev/null; find store/damaged -type f -exec cat {} +"
			expect(sh, "touch -t 202001010000 store/damaged/*; "+collect, "precious\nmore")
			expect(sh, "bobr-store keep --remove it > /dev/null; "+collect, "")
		})
	}
}

// Whoever is told that something was added may delete the original.
func TestAddDoesNotVouchForADamagedCopy(t *testing.T) {
	sh := newShell(t)
	sh.Run("echo good > f; bobr-store add f f; bobr-store add f --name it; echo evil > store/object-refs/it")
	expect(sh, "bobr-store add f > /dev/null; bobr-store verify; bobr-store cat it", "good")
}

func TestAFileDoesNotReplaceTheDirectoryItWasMeantToGoIn(t *testing.T) {
	sh := newShell(t)
	sh.Run(addBoth + "bobr-store checkout plain --to out/")
	for _, part := range []string{"plain/a", "tree/a", "plain/link"} {
		expectFailure(sh, "bobr-store checkout "+part+" --to out/", 2, "names a directory")
	}
	sh.Run(sameAsTree + "; ! ls -A | grep tmp~")
}
