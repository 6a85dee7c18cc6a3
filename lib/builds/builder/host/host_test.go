package host

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/fault"
)

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
		t.Fatal(err)
	}
}

func TestDigestFollowsReleaseAndPackages(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/etc/os-release", "VERSION_ID=12", 0o644)
	if _, err := digest(t.Context(), nil, root); !errors.Is(err, fault.Invalid) || !strings.Contains(fault.HintOf(err), "--host any") {
		t.Fatalf("without a package list: %v", err)
	}
	seen := map[string]bool{}
	for _, change := range [][2]string{
		{"/var/lib/dpkg/status", "gcc 12.1"},
		{"/var/lib/dpkg/status", "gcc 12.2"},
		{"/etc/os-release", "VERSION_ID=13"},
		{"/var/lib/pacman/local/gcc-14/desc", ""},
		{"/lib/apk/db/installed", "gcc"},
		{"/var/lib/rpm/rpmdb.sqlite", "gcc"},
		{"/etc/alternatives/cc", "clang"},
	} {
		write(t, root+change[0], change[1], 0o644)
		got, err := digest(t.Context(), nil, root)
		if again, _ := digest(t.Context(), nil, root); err != nil || seen[got] || again != got {
			t.Errorf("after writing %s: digest %s, then %s, error %v", change[0], got, again, err)
		}
		seen[got] = true
	}
}

func TestTools(t *testing.T) {
	dir := t.TempDir()
	for _, program := range []string{"path/cc", "path/go", "go/bin/go", "flat/run", "other/cc"} {
		write(t, filepath.Join(dir, program), program, 0o755)
	}
	write(t, dir+"/twin/flat/run", "flat/run", 0o755)
	write(t, dir+"/plain", "", 0o644)
	t.Setenv("PATH", dir+"/path")
	for _, c := range []struct{ declared, program, tools, runs string }{
		{"", "cc", "path/cc", "path/cc"},
		{"cc cc", "cc", "path/cc", "path/cc"},
		{"./go", "go", "go", "go/bin/go"},
		{"./go", "go/bin/go", "go go/bin/go", "go/bin/go"},
		{"./flat ./flat twin/flat", "run", "flat twin/flat", "flat/run"},
		{"./flat ./plain", "run", "flat plain", "flat/run"},
		{"./flat", dir + "/other/cc", "flat other/cc", "other/cc"},
		{"other/cc", "cc", "other/cc", "other/cc"},
		{"cc", "other/cc", "", ""},
		{"", "absent", "", ""},
		{"./absent", "cc", "", ""},
		{"", "./plain", "", ""},
		{"", "./go", "", ""},
	} {
		tools, err := Tools(t.Context(), nil, strings.Fields(c.declared), c.program, dir)
		var paths []string
		for _, tool := range tools {
			paths = append(paths, strings.TrimPrefix(tool.Path, dir+"/"))
		}
		runs, _ := Program(tools, c.program)
		if strings.Join(paths, " ") != c.tools || strings.TrimPrefix(runs, dir+"/") != c.runs || errors.Is(err, fault.Invalid) != (c.runs == "") {
			t.Errorf("%+v: got the tools %q, running %q, error %v", c, paths, runs, err)
		}
	}
}
