package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Packages knows the files that the package managers installed, and so those that the host digest stands for.
type Packages struct {
	root    string
	lists   []fileList
	covered sync.Map // the files that were found in order, so that builds of one kind search the lists once
}

// fileList is absolute paths, one a line.
type fileList struct {
	paths     string
	installed time.Time // zero if unknown
}

// Installed reads this machine's lists, once.
var Installed = sync.OnceValues(func() (*Packages, error) { return readPackages("") })

func readPackages(root string) (*Packages, error) {
	p := &Packages{root: root}
	err := errors.Join(p.readDpkg(), p.readApk(), p.ask("/var/lib/rpm", "rpm", "-qal"), p.ask("/var/lib/pacman/local", "pacman", "-Qlq"))
	if err != nil {
		return nil, fmt.Errorf("listing the files of the installed packages: %w", err)
	}
	return p, nil
}

func (p *Packages) readDpkg() error {
	lists, _ := filepath.Glob(p.root + "/var/lib/dpkg/info/*.list")
	for _, list := range lists {
		text, readErr := os.ReadFile(list)
		info, statErr := os.Stat(list)
		if err := errors.Join(readErr, statErr); err != nil {
			return err
		}
		p.lists = append(p.lists, fileList{string(text), info.ModTime()})
	}
	diverted, _ := os.ReadFile(p.root + "/var/lib/dpkg/diversions") // there may be none
	p.lists = append(p.lists, fileList{paths: string(diverted)})
	return nil
}

// readApk reads the lines "F:DIRECTORY", each followed by an "R:NAME" for each of its files.
func (p *Packages) readApk() error {
	text, err := os.ReadFile(p.root + "/lib/apk/db/installed")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var paths []string
	dir := ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, ok := strings.CutPrefix(line, "F:"); ok {
			dir = "/" + name
			paths = append(paths, dir)
		} else if name, ok := strings.CutPrefix(line, "R:"); ok {
			paths = append(paths, path.Join(dir, name))
		}
	}
	p.lists = append(p.lists, fileList{paths: strings.Join(paths, "\n")})
	return err
}

// ask has a package manager list its files, if it is there and has a database.
func (p *Packages) ask(database, program string, args ...string) error {
	entries, _ := os.ReadDir(p.root + database)
	if _, err := exec.LookPath(program); err != nil || len(entries) == 0 {
		return nil //nolint:nilerr // it has installed nothing
	}
	text, err := exec.Command(program, args...).Output()
	p.lists = append(p.lists, fileList{paths: string(text)})
	return err
}

// Uncovered returns the first of the files that came with no package or was written since, or "".
func (p *Packages) Uncovered(files []string) string {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, known := p.covered.Load(file)
		return known || isDerived(file)
	})
	listed := p.find(files)
	for _, file := range files {
		if !listed[file] {
			return file
		}
		p.covered.Store(file, true)
	}
	return ""
}

// Installation returns the outermost directory around a file that no package has, or else the file.
func (p *Packages) Installation(file string) string {
	for dir := path.Dir(file); dir != "/" && !p.find([]string{dir})[dir]; dir = path.Dir(dir) {
		file = dir
	}
	return file
}

// find says which paths are as a package installed them. It compares base names and
// then inodes, since a list may lead to a file through links such as /lib.
func (p *Packages) find(paths []string) map[string]bool {
	wanted, found := map[string][]string{}, map[string]bool{}
	for _, name := range paths {
		wanted[path.Base(name)] = append(wanted[path.Base(name)], name)
	}
	for i := 0; i < len(p.lists) && len(found) < len(paths); i++ {
		for listed := range strings.SplitSeq(p.lists[i].paths, "\n") {
			for _, name := range wanted[path.Base(listed)] {
				if !found[name] && p.isAsInstalled(name, listed, p.lists[i].installed) {
					found[name] = true
				}
			}
		}
	}
	return found
}

func (p *Packages) isAsInstalled(name, listed string, installed time.Time) bool {
	const coarseClock = 2 * time.Second
	info, infoErr := os.Stat(p.root + name)
	original, originalErr := os.Stat(p.root + listed)
	if infoErr != nil || originalErr != nil || !os.SameFile(info, original) {
		return false
	}
	return info.IsDir() || installed.IsZero() || !info.ModTime().After(installed.Add(coarseClock))
}

// isDerived knows the indexes and compiled forms that packages make as they are installed.
func isDerived(file string) bool {
	switch path.Ext(file) {
	case ".pyc", ".elc", ".jsa", ".cache":
		return true
	}
	return strings.HasPrefix(file, "/usr/lib/locale/") || strings.HasPrefix(file, "/usr/share/mime/")
}
