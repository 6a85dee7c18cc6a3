// Package testkit gives tests the real binaries, public data and services.
// Whatever is absent makes the test skip and say so.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// Root returns the top of the source tree.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// Shared returns the path of public data, which is kept outside the source tree:
// in $BOBR_TEST_SHARED, or else in the directory "shared" beside it.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("BOBR_TEST_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared")
	}
	path := filepath.Join(append([]string{dir}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("public data is absent: %v", err)
	}
	return path
}

// Program returns the path of a program of the host.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

// MountNamespace skips unless this user can run mount under "unshare --mount" with these further flags.
func MountNamespace(t testing.TB, flags ...string) {
	t.Helper()
	Program(t, "mount")
	probe := exec.Command("unshare", append(flags, "--mount", "true")...)
	if output, err := probe.CombinedOutput(); err != nil {
		t.Skipf("this user cannot make a mount namespace: %v %s", err, output)
	}
}

// Soak reports whether sweeps should try every point instead of a seeded sample.
func Soak() bool { return os.Getenv("BOBR_SOAK") != "" }

var built sync.Map // program name → func() error

// Bin brings the named programs (none: all) up to date, as users get them, and returns their directory.
func Bin(t testing.TB, programs ...string) string {
	t.Helper()
	root := Root(t)
	if dir := os.Getenv("BOBR_TEST_BIN"); dir != "" {
		return dir
	}
	if len(programs) == 0 {
		programs = []string{"..."}
	}
	for _, program := range programs {
		once, _ := built.LoadOrStore(program, sync.OnceValues(func() ([]byte, error) { return build(root, program) }))
		if output, err := once.(func() ([]byte, error))(); err != nil {
			t.Fatalf("build %s: %v\n%s", program, err, output)
		}
	}
	return filepath.Join(root, "bin")
}

func build(root, program string) ([]byte, error) {
	lock, err := os.Open(filepath.Join(root, "Makefile")) // test processes take turns to link; go itself locks go.mod
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	return exec.Command("make", "-s", "-C", root, "build", "PROGRAMS="+program).CombinedOutput()
}

// Env returns an environment with the named programs (none: all) and the driver
// scripts on PATH, a home of its own, and nothing that could lead to a real service.
func Env(t testing.TB, programs ...string) []string {
	t.Helper()
	return isolated(TempDir(t), path(t, programs))
}

func path(t testing.TB, programs []string) string {
	t.Helper()
	return strings.Join([]string{Bin(t, programs...), filepath.Join(Root(t), "scripts"), os.Getenv("PATH")}, ":")
}

func isolated(home, path string) []string {
	return []string{
		"PATH=" + path, "HOME=" + home, "BOBR_HOME=" + filepath.Join(home, "bobr"), "BOBR_STRICT_FLAGS=1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}
}

// TempDir is t.TempDir, but any user may reach it.
func TempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for _, d := range []string{filepath.Dir(dir), dir} {
		if err := os.Chmod(d, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
