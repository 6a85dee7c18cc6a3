package testkit

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// User is an account without privileges that a test, run by root, can become.
type User struct {
	Name     string
	UID, GID int
}

// Unprivileged returns the account in $BOBR_TEST_USER, which has a subordinate id range.
func Unprivileged(t testing.TB) *User {
	t.Helper()
	name := os.Getenv("BOBR_TEST_USER")
	if name == "" {
		t.Skip("no account with a subordinate id range; " + startServices + ", as root")
	}
	return lookup(t, name)
}

// Nobody returns an account without a subordinate id range.
func Nobody(t testing.TB) *User {
	t.Helper()
	return lookup(t, "nobody")
}

func lookup(t testing.TB, name string) *User {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can become another user")
	}
	account, err := user.Lookup(name)
	if err != nil {
		t.Skipf("no account to become: %v", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		t.Fatal(err)
	}
	return &User{Name: name, UID: uid, GID: gid}
}

// Attr makes a command run as the user.
func (u *User) Attr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}}
}

// NewShell returns a shell of the user's, with copies of the named programs and
// of the driver scripts, since the source tree may lie where the user cannot reach.
func (u *User) NewShell(t testing.TB, programs ...string) *Shell {
	t.Helper()
	bin, home, dir := TempDir(t), TempDir(t), TempDir(t)
	files, _ := filepath.Glob(filepath.Join(Root(t), "scripts", "bobr*")) // the patterns are well formed
	from := Bin(t, programs...)
	if len(programs) == 0 {
		programs = []string{"bobr-*"}
	}
	for _, program := range programs {
		matches, _ := filepath.Glob(filepath.Join(from, program+"*")) // with its helpers
		files = append(files, matches...)
	}
	// Copying in another process avoids ETXTBSY from a descriptor that a parallel fork inherits.
	if output, err := exec.Command("cp", append(files, bin)...).CombinedOutput(); err != nil {
		t.Fatalf("cp: %v\n%s", err, output)
	}
	if err := errors.Join(os.Chown(home, u.UID, u.GID), os.Chown(dir, u.UID, u.GID)); err != nil {
		t.Fatal(err)
	}
	return &Shell{T: t, Dir: dir, Env: isolated(home, bin+":"+os.Getenv("PATH")), User: u}
}
