package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Packages knows the files that the package managers installed, and so those that the host digest stands for.
type Packages struct {
	root   string
	byName map[string][]packaged // by base name, since a list may lead through links such as /lib
}

type packaged struct {
	path      string
	installed int64 // in seconds; 0 if unknown
}

// Installed reads this machine's lists, once.
var Installed = sync.OnceValues(func() (*Packages, error) { return readPackages("") })

func readPackages(root string) (*Packages, error) {
	p := &Packages{root: root, byName: map[string][]packaged{}}
	err := errors.Join(p.readDpkg(), p.readApk(), p.ask("/var/lib/rpm", "rpm", "-qal"), p.ask("/var/lib/pacman/local", "pacman", "-Qlq"))
	if err != nil {
		return nil, fmt.Errorf("listing the files of the installed packages: %w", err)
	}
	return p, nil
}

func (p *Packages) addLines(text string, installed int64) {
	for line := range strings.SplitSeq(text, "\n") {
		if name := strings.TrimSuffix(line, "/"); strings.HasPrefix(name, "/") {
			p.byName[path.Base(name)] = append(p.byName[path.Base(name)], packaged{name, installed})
		}
	}
}

func (p *Packages) readDpkg() error {
	lists, _ := filepath.Glob(p.root + "/var/lib/dpkg/info/*.list")
	for _, list := range lists {
		text, readErr := os.ReadFile(list)
		info, statErr := os.Stat(list)
		if err := errors.Join(readErr, statErr); err != nil {
			return err
		}
		p.addLines(string(text), info.ModTime().Unix())
	}
	diverted, _ := os.ReadFile(p.root + "/var/lib/dpkg/diversions") // there may be none
	p.addLines(string(diverted), 0)
	return nil
}

// readApk reads the lines "F:DIRECTORY", each followed by an "R:NAME" for each of its files.
func (p *Packages) readApk() error {
	text, err := os.ReadFile(p.root + "/lib/apk/db/installed")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir := ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, ok := strings.CutPrefix(line, "F:"); ok {
			dir = "/" + name
			p.addLines(dir, 0)
		} else if name, ok := strings.CutPrefix(line, "R:"); ok {
			p.addLines(path.Join(dir, name), 0)
		}
	}
	return err
}

// ask has a package manager list its files, if it is there and has a database.
func (p *Packages) ask(database, program string, args ...string) error {
	entries, _ := os.ReadDir(p.root + database)
	if _, err := exec.LookPath(program); err != nil || len(entries) == 0 {
		return nil //nolint:nilerr // it has installed nothing
	}
	text, err := exec.Command(program, args...).Output()
	p.addLines(string(text), 0)
	return err
}

// Covers reports whether a file came with a package and was not written since, or is derived from such files.
func (p *Packages) Covers(file string) bool {
	info, err := os.Stat(p.root + file)
	if err != nil || isDerived(file) {
		return true
	}
	const coarseClock = 2 * time.Second
	for _, listed := range p.byName[path.Base(file)] {
		edited := listed.installed != 0 && info.ModTime().After(time.Unix(listed.installed, 0).Add(coarseClock))
		if !edited && p.leadsTo(listed.path, info) {
			return true
		}
	}
	return false
}

// Installation returns the outermost directory around a file that no package has, or else the file.
func (p *Packages) Installation(file string) string {
	for {
		dir := path.Dir(file)
		if dir == "/" || p.hasDirectory(dir) {
			return file
		}
		file = dir
	}
}

func (p *Packages) hasDirectory(dir string) bool {
	info, err := os.Stat(p.root + dir)
	for _, listed := range p.byName[path.Base(dir)] {
		if err == nil && p.leadsTo(listed.path, info) {
			return true
		}
	}
	return false
}

func (p *Packages) leadsTo(listed string, file fs.FileInfo) bool {
	info, err := os.Stat(p.root + listed)
	return err == nil && os.SameFile(info, file)
}

// isDerived knows the indexes and compiled forms that packages make as they are installed.
func isDerived(file string) bool {
	switch path.Ext(file) {
	case ".pyc", ".elc", ".jsa", ".cache":
		return true
	}
	return strings.HasPrefix(file, "/usr/lib/locale/") || strings.HasPrefix(file, "/usr/share/mime/")
}
