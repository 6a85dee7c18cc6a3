package host

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestPackagesCoverOnlyWhatTheyInstalled(t *testing.T) {
	root := t.TempDir()
	files := map[string]string{
		"/var/lib/dpkg/info/a.list": "/.\n/usr\n/usr/lib\n/lib/liba.so\n/usr/lib/edited\n",
		"/lib/apk/db/installed":     "P:b\nF:usr/share\nR:b\nZ:Q1\n",
	}
	covered := map[string]bool{
		"/usr/lib/liba.so": true, "/usr/share/b": true, "/usr/lib/__pycache__/a.pyc": true,
		"/usr/lib/edited": false, "/usr/lib/b": false, "/usr/lib/node_modules/typescript/lib/tsc.js": false,
	}
	write := func(name, text string) {
		if err := os.MkdirAll(filepath.Dir(root+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name := range covered {
		write(name, "")
	}
	if err := os.Symlink("usr/lib", root+"/lib"); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		write(name, text)
	}
	if err := os.Chtimes(root+"/usr/lib/edited", time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	p, err := readPackages(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range covered {
		if (p.Uncovered([]string{name}) == "") != want {
			t.Errorf("%s is covered: %v", name, !want)
		}
	}
	if got := p.Installation("/usr/lib/node_modules/typescript/lib/tsc.js"); got != "/usr/lib/node_modules" {
		t.Errorf("the installation is %s", got)
	}
}
