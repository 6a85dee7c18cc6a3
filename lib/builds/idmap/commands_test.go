//go:build linux

package idmap_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// A tree with a closed directory and a closed file of the logical owner $1, and a set-id program.
const build = `mkdir -p src/private src/bin; echo hidden >src/private/key; echo true >src/bin/su; chmod +x src/bin/su; ln -s key src/private/link
cat >bobr.yaml <<END
goals: [tree]
nodes:
  src: {tag: Source, origin: {tag: Path, path: src}}
  tree:
    tag: FsTreeImport
    inputs: {input: src}
    config:
      install:
        rules:
          - {path: "**", attrs: {uid: 0, gid: 0, directory_mode: 0o555, regular_file_mode: 0o644, executable_file_mode: 0o4755}}
          - {path: "private/**", attrs: {uid: $1, gid: $1, directory_mode: 0o700, regular_file_mode: 0}}
END
bobr-hash pin bobr.yaml | bobr-realize --quiet --field object_hash`

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestEveryCommandHandlesLogicalOwners(t *testing.T) {
	testkit.Nobody(t) // the reference below is root's
	testkit.EachAccount(t, func(t *testing.T, account testkit.Account) {
		id := map[testkit.Account]string{testkit.Self: "7", testkit.Ranged: "7", testkit.Rangeless: "0"}[account]
		programs := []string{"bobr-hash", "bobr-realize", "bobr-store", "bobr-import", "bobr-repo"}
		sh := account.NewShell(t, programs...)
		hash := sh.Run(build, id)
		expect(t, hash, testkit.NewShell(t, programs...).Run(build, id))

		expect(t, sh.Run("bobr-store cat tree/private/key"), "hidden")
		expect(t, sh.Run(`bobr-store add --fs-tree "$(bobr-store root tree --field path)" --store added --field object_hash`), hash)
		expect(t, sh.Run(`echo "$1" | bobr-store checkout --to out >/dev/null; bobr-store add --fs-tree out --store added --field object_hash`, hash), hash)
		for _, transfer := range []string{"copy", "hardlink"} {
			expect(t, sh.Run(`echo "$1" | bobr-import --from "$BOBR_HOME/store" --transfer "$2" --store "$2" >/dev/null
				bobr-store verify --store "$2" >/dev/null; bobr-store cat --store "$2" "$1/private/key"`, hash, transfer), "hidden")
		}
		expect(t, sh.Run(publishAndFetch, hash), "hidden")
		expect(t, sh.Run(`bobr-store verify >/dev/null; bobr-store du >/dev/null; bobr-store gc --min-age 0s --max-size 0 >/dev/null
			cd "$BOBR_HOME/store"; find objects fs-trees -mindepth 1; find fs-files -type f`), "")
	})
}

const publishAndFetch = `repository=$PWD/repository
{
	bobr-repo keygen key
	bobr-repo init --repository "$repository"
	bobr-repo prepare --repository "$repository" --trusted-key key.pub --output candidate tree
	bobr-repo publish --repository "$repository" --candidate candidate --signing-key key --yes
	bobr-import --from "file://$repository/master" --trusted-key key.pub --store fetched "$1"
	bobr-store verify --store fetched
} >/dev/null
bobr-store cat --store fetched "$1/private/key"`

func TestOwnersOnDiskComeFromTheRange(t *testing.T) {
	sh := testkit.Ranged.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store")
	sh.Run(build, "7")
	firstID := `$(($(grep "^$(id -un):" /etc/sub%sid | head -n 1 | cut -d: -f2) + 6))`
	expect(t, sh.Run(`cd "$(bobr-store root tree --field path)"; stat -c %u:%g bin/su private`),
		sh.Run("echo $(id -u):$(id -g); echo "+fmt.Sprintf(firstID, "u")+":"+fmt.Sprintf(firstID, "g")))
}

func TestOwnersOutsideTheRangeAreRefused(t *testing.T) {
	for account, id := range map[testkit.Account]string{testkit.Ranged: "4000000", testkit.Rangeless: "1"} {
		sh := account.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store")
		r := sh.Try(build, id)
		if r.Code != 1 || !strings.Contains(r.Stderr, "logical owner "+id+":"+id+" is not available") || strings.Count(r.Stderr, "error[") != 1 {
			t.Errorf("%s: exit %d\n%s", account, r.Code, r.Stderr)
		}
		// Inside the namespace, root's file would pass for one of logical 65534.
		if err := os.WriteFile(filepath.Join(sh.Dir, "src", "foreign"), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		r = sh.Try("bobr-store add --fs-tree src")
		if r.Code == 0 || !strings.Contains(r.Stderr, "src/foreign: owner 0:0 on disk has no logical owner") {
			t.Errorf("%s: exit %d\n%s", account, r.Code, r.Stderr)
		}
	}
}

func TestNamespaceDoesNotShowInStreams(t *testing.T) {
	sh := testkit.Ranged.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store")
	hash := sh.Run(build, "7")
	r := sh.Try(`bobr-hash pin bobr.yaml >request.json; mkfifo fifo; cat request.json >fifo &
		bobr-realize fifo --quiet --stats --field object_hash`)
	if r.Code != 0 || r.Stdout != hash+"\n" || strings.Count(r.Stderr, `"stats"`) != 1 {
		t.Errorf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	r = sh.Try("bobr-store root </dev/null")
	if r.Code != 2 || strings.Count(r.Stderr, "error[") != 1 {
		t.Errorf("empty stdin: exit %d\n%s", r.Code, r.Stderr)
	}
}

// With no_new_privs, as under Ubuntu's AppArmor policy, a namespace can be made but grants nothing.
func TestNamespaceWithoutCapabilitiesIsNotUsed(t *testing.T) {
	if _, err := exec.LookPath("setpriv"); err != nil {
		t.Skip("setpriv is not installed")
	}
	sh := testkit.Rangeless.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store")
	expect(t, sh.Run(`echo other >file; bobr-store add --store other file >/dev/null
		echo '[{name: other, capability: content, backend: {kind: local, store: other}}]' >providers.yaml
		echo '{goals: [c], nodes: {c: {tag: Command, config: {argv: [sh, -c, "id -u >o"], outputs: [o], host: any}}}}' >bobr.yaml
		bobr-hash pin bobr.yaml | setpriv --no-new-privs bobr-realize --quiet --providers providers.yaml >/dev/null
		bobr-store cat c/o`), sh.Run("id -u"))
}
