package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"bobr/lib/testkit"
)

const (
	firstUpload  = `echo '{"q": "a"}' > a.jsonl; bobr-ingest a.jsonl --input q > /dev/null`
	secondUpload = `echo '{"q": "b"}' | bobr-ingest --input q --name b --field name`
)

func wantRefusal(t *testing.T, r testkit.Result, code int, words string) {
	t.Helper()
	if r.Code != code || !strings.Contains(r.Stderr, words) {
		t.Errorf("exit %d, want %d with %q: %s", r.Code, code, words, r.Stderr)
	}
}

func TestAnotherUsersReadHarmsNobody(t *testing.T) {
	owner, reader := testkit.Unprivileged(t).NewShell(t, "bobr-ingest"), testkit.Nobody(t).NewShell(t, "bobr-ingest")
	home := testkit.TempDir(t)
	if err := os.Chmod(home, 0o777|os.ModeSticky); err != nil {
		t.Fatal(err)
	}
	owner.Env, reader.Env = append(owner.Env, "BOBR_HOME="+home), append(reader.Env, "BOBR_HOME="+home)
	owner.Run("umask 022; " + firstUpload)
	if got := reader.Run(`bobr-ingest list | bobr-ingest verify --field verified; find "$BOBR_HOME" -user "$(id -u)"`); got != "true" {
		t.Errorf("the reader got or left %q", got)
	}
	wantRefusal(t, reader.Try(secondUpload), 1, "permission denied")

	// A reader that stays sees what the owner writes meanwhile.
	owner.Run(`mkfifo -m 666 "$BOBR_HOME/names" "$BOBR_HOME/answers"`)
	staying := reader.Command(`bobr-ingest status --field name < "$BOBR_HOME/names" > "$BOBR_HOME/answers"`)
	if err := staying.Start(); err != nil {
		t.Fatal(err)
	}
	got := owner.Run(`exec 3> "$BOBR_HOME/names" 4< "$BOBR_HOME/answers"
		echo a >&3; read -r first <&4; ` + secondUpload + `; echo b >&3; read -r second <&4; echo "$first $second"`)
	if err := staying.Wait(); err != nil || got != "b\na b" {
		t.Errorf("got %q, %v", got, err)
	}
	if left := reader.Run(`find "$BOBR_HOME" -user "$(id -u)"`); left != "" {
		t.Errorf("the reader left %s", left)
	}
}

func TestFullOrReadOnlyDiskCanBeRead(t *testing.T) {
	testkit.Program(t, "mount")
	testkit.Sandbox(t)
	older := `tar --no-same-owner -xzf "$1" --strip-components 1 -C disk home`
	for cause, spoil := range map[string]string{
		"no space left on device": `cat /dev/zero > disk/filler 2> /dev/null || true`,
		"read-only file system":   `mount -o remount,ro disk`,
	} {
		for name, fill := range map[string]string{"a": firstUpload, "done": older} {
			sh := testkit.NewShell(t, "bobr-ingest")
			cmd := sh.Command(`mkdir disk; mount -t tmpfs -o size=2m tmpfs disk; export BOBR_HOME=$PWD/disk
				`+fill+`; `+spoil+`
				bobr-ingest list | bobr-ingest verify --field verified; bobr-ingest list --field name
				bobr-ingest cleanup --all 2>&1`, testkit.Root(t)+"/test/testdata/0.1.0/sqlite.tar.gz")
			cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
			if os.Geteuid() != 0 {
				testkit.AsNamespaceRoot(cmd.SysProcAttr)
			}
			output, _ := cmd.CombinedOutput()
			if !strings.HasPrefix(string(output), "true\n"+name+"\n") || !strings.Contains(string(output), cause) {
				t.Errorf("%s, dataset %s: got %s", cause, name, output)
			}
		}
	}
}

func TestSharedCatalogNeedsNamedStorage(t *testing.T) {
	sh := testkit.NewShell(t, "bobr-ingest")
	sh.Env = append(sh.Env, "BOBR_CATALOG="+testkit.Postgres(t), "BOBR_HOME="+sh.Dir+"/home")
	wantRefusal(t, sh.Try(firstUpload), 2, "BOBR_STORAGE")
	sh.Run(`[ ! -e home ]; printf 'provider = "dir"\nalias = "local"\npath = "home/blobs"\n' > local.toml; export BOBR_STORAGE=local.toml; ` + firstUpload)
	sh.Run(firstUpload) // which stores nothing
	wantRefusal(t, sh.Try(secondUpload), 2, "BOBR_STORAGE")
	wantRefusal(t, sh.Try(secondUpload+" --upload-id 00000000-0000-0000-0000-000000000001"), 2, "BOBR_STORAGE")
}
