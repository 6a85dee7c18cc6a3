package host

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/trace"
	"bobr/lib/fault"
)

// Tools pins the declared tools and then, unless it is "" or they provide it, the command's
// program. A bare name is a program on this process's PATH; a relative path starts at dir.
func Tools(ctx context.Context, hashes *statcache.Cache, declared []string, program, dir string) ([]recipe.Tool, error) {
	var tools []recipe.Tool
	add := func(name string) error {
		path, err := Locate(name, dir)
		if err != nil {
			return err
		}
		tool := recipe.Tool{Name: filepath.Base(path), Path: path}
		if tool.Hash, err = hashes.Hash(ctx, path); err != nil {
			return fault.Invalid.Errorf("tool %q: %w", name, err)
		}
		switch i := slices.IndexFunc(tools, func(t recipe.Tool) bool { return t.Name == tool.Name && isDir(t.Path) == isDir(path) }); {
		case i >= 0 && tools[i].Hash == tool.Hash && (tools[i].Path == path || !isDir(path)): // each directory must be readable
		case i >= 0 && !isDir(path):
			return fault.Invalid.Errorf("two different programs are called %q: %s and %s", tool.Name, tools[i].Path, path)
		default:
			tools = append(tools, tool)
		}
		return nil
	}
	for _, name := range declared {
		if err := add(name); err != nil {
			return nil, err
		}
	}
	if _, provided := Program(tools, program); program == "" || provided && !strings.Contains(program, "/") {
		return tools, nil
	}
	if err := add(program); err != nil {
		return nil, err
	}
	if _, ok := Program(tools, program); !ok {
		return nil, fault.Invalid.Errorf("%q is not an executable file", program)
	}
	return tools, nil
}

// Locate returns the absolute path of a tool. A bare name is a program on PATH; a relative path starts at dir.
func Locate(name, dir string) (string, error) {
	switch {
	case filepath.IsAbs(name):
		return filepath.Clean(name), nil
	case strings.Contains(name, "/") || name == "." || name == "..":
		return filepath.Abs(filepath.Join(dir, name))
	}
	path := LookPath(name)
	if path == "" {
		return "", fault.Invalid.Errorf("no program %q in an absolute directory of PATH", name).
			WithHint("install it, or give its path; a directory here is %q", "./"+name)
	}
	return path, nil
}

// LookPath finds a program in the absolute directories of this process's PATH, or returns "".
// It passes over the links of bobr-cache, which only stand for programs.
func LookPath(name string) string {
	dirs := slices.DeleteFunc(cache.SearchPath(os.Environ()), func(dir string) bool { return !filepath.IsAbs(dir) })
	return trace.LookPath(dirs, name)
}

// Program finds the file that runs as name. A bare name is looked up in the tools in order;
// a path stands for the program that was pinned under its base name.
func Program(tools []recipe.Tool, name string) (string, bool) {
	for _, tool := range tools {
		path := tool.Path
		if dir, ok := BinDir(tool); ok && !strings.Contains(name, "/") {
			path = filepath.Join(dir, name)
		} else if ok || tool.Name != filepath.Base(name) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

// BinDir returns where a tool that is a directory has its programs: in bin, or else at its top.
func BinDir(tool recipe.Tool) (string, bool) {
	if !isDir(tool.Path) {
		return "", false
	}
	if bin := filepath.Join(tool.Path, "bin"); isDir(bin) {
		return bin, true
	}
	return tool.Path, true
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
