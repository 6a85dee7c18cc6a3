package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/trace"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// A directory of links has one for each known tool on PATH, and for no other: configure would take it
// for an installed tool. It is named after its set of links and is never removed, since CMake records it.
const linkDirPrefix = "bobr-tools-"

// LauncherName is the link that all others lead through. Started under this name,
// bobr-cache caches the command in its arguments if that is a known tool.
const LauncherName = "bobr-cache-launcher"

func isLinkDir(dir string) bool { return strings.HasPrefix(filepath.Base(dir), linkDirPrefix) }

// withoutLinks takes the directories of links off PATH, so that a tool's own helpers start directly.
// It also drops our GOCACHEPROG, whose writes to the store would count as a traced command's outputs.
func withoutLinks(env []string) (cleaned, searchPath []string) {
	searchPath = slices.DeleteFunc(searchPathOf(env), isLinkDir)
	cleaned = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, goVariable+"=") && isOwnGoProgram(entry)
	})
	if at := slices.IndexFunc(cleaned, isPathEntry); at >= 0 {
		cleaned[at] = "PATH=" + strings.Join(searchPath, ":")
	}
	return cleaned, searchPath
}

// Environment returns the variables, as NAME=VALUE, under which a build in env starts the known
// tools through the bobr-cache at that path. It makes the links that they refer to.
func (c *Cache) Environment(env []string, program string) ([]string, error) {
	if c.Home == "" {
		return nil, fault.Invalid.Errorf("there is no home for the links to the known tools").WithHint("set BOBR_HOME")
	}
	if strings.Contains(c.Home, ":") {
		return nil, fault.Invalid.Errorf("the home %q has a colon in its name, so it cannot be on PATH", c.Home).WithHint("set BOBR_HOME")
	}
	if err := c.checkTools(); err != nil {
		return nil, err
	}
	_, searchPath := withoutLinks(env)
	dir, err := c.linksFor(searchPath, program)
	if err != nil {
		return nil, err
	}
	variables := []string{"PATH=" + strings.Join(append([]string{dir}, searchPath...), ":")}
	for _, name := range []string{"C_COMPILER", "CXX_COMPILER", "C_LINKER", "CXX_LINKER"} {
		name = "CMAKE_" + name + "_LAUNCHER"
		if chosen := getenv(env, name); chosen == "" || filepath.Base(chosen) == LauncherName {
			variables = append(variables, name+"="+filepath.Join(dir, LauncherName))
		}
	}
	if chosen := getenv(env, goVariable); chosen == "" || isOwnGoProgram(chosen) {
		variables = append(variables, goVariable+"="+quoteForGo(program)+" "+GoVerb)
	}
	return variables, nil
}

// GoVerb is the verb of bobr-cache that the go command runs as its cache.
const GoVerb = "gocacheprog"

const goVariable = "GOCACHEPROG"

func isOwnGoProgram(command string) bool {
	return strings.Contains(command, ownName) && strings.Contains(command, " "+GoVerb)
}

// quoteForGo makes one word of a path. The go command knows both kinds of quote, and no escapes.
func quoteForGo(path string) string {
	switch {
	case !strings.ContainsAny(path, " \t\r\n"):
		return path
	case strings.Contains(path, "'"):
		return `"` + path + `"`
	}
	return "'" + path + "'"
}

// linksFor returns the directory of links for a PATH. Listing /usr/bin costs as much as two hits,
// so a symlink remembers the answer for as long as no directory of that PATH changes.
func (c *Cache) linksFor(searchPath []string, program string) (string, error) {
	const settleTime = 2 * time.Second // for file systems with coarse times
	memo := filepath.Join(c.inHome("tools"), fmt.Sprintf("path-%.6x", sha256.Sum256([]byte(strings.Join(searchPath, ":")))))
	versions, settled := sha256.New(), true
	fmt.Fprintln(versions, builtinTools, c.userTools())
	for _, dir := range searchPath {
		stat, _ := disk.Lstat(trace.InDir(dir, "."))
		fmt.Fprintln(versions, stat.Dev, stat.Ino, stat.Ctime)
		settled = settled && time.Since(time.Unix(0, stat.Ctime)) > settleTime
	}
	version := fmt.Sprintf("%.8x/", versions.Sum(nil))
	remembered, _ := os.Readlink(memo)
	if name, current := strings.CutPrefix(remembered, version); current {
		dir := filepath.Join(c.inHome("tools"), name)
		if target, _ := os.Readlink(filepath.Join(dir, LauncherName)); target == program {
			return dir, nil
		}
	}
	dir, err := c.makeLinks(c.toolsOn(searchPath), program)
	if err == nil && settled {
		_ = durable.Symlink(version+filepath.Base(dir), memo)
	}
	return dir, err
}

// toolsOn lists the names of the known tools in some directories.
func (c *Cache) toolsOn(dirs []string) (names []string) {
	lines := toolLines(builtinTools + c.userTools())
	for i, dir := range dirs {
		if !filepath.IsAbs(dir) || slices.ContainsFunc(dirs[:i], func(earlier string) bool { return sameDirectory(earlier, dir) }) {
			continue
		}
		for _, name := range namesIn(dir) {
			known := slices.ContainsFunc(lines, func(line toolLine) bool { return line.matches(name) })
			if known && trace.LookPath(dirs[i:i+1], name) != "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func namesIn(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1) // what cannot be listed is not cached
	return names
}

func (c *Cache) makeLinks(names []string, program string) (string, error) {
	dir := filepath.Join(c.inHome("tools"), fmt.Sprintf("%s%.6x", linkDirPrefix, sha256.Sum256([]byte(strings.Join(names, "/")))))
	launcher := filepath.Join(dir, LauncherName)
	switch target, err := os.Readlink(launcher); {
	case target == program:
		return dir, nil
	case err == nil:
		return dir, durable.Symlink(program, launcher)
	}
	if err := durable.MakeRoot(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	// The launcher comes last, so that it marks a whole directory.
	err := os.Mkdir(dir, 0o755)
	for i := 0; i < len(names) && (err == nil || errors.Is(err, fs.ErrExist)); i++ {
		err = os.Symlink(LauncherName, filepath.Join(dir, names[i]))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, durable.Symlink(program, launcher)
}
