package command

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
	"bobr/lib/fault"
)

// A program can succeed in its private directory and still yield something other than its user
// expects, or something that the key does not describe. The checks here refuse such a result.

// audit returns the first thing that the recipe should have declared.
func (c *Config) audit(u *usage) error {
	for _, check := range []func(*usage) error{c.auditSearches, c.auditMissed, c.auditReads} {
		if err := check(u); err != nil {
			return err
		}
	}
	return nil
}

// auditSearches refuses a program that was taken from the system, or not found, where the caller's PATH has another.
func (c *Config) auditSearches(u *usage) error {
	for _, search := range u.Searches {
		_, declared := host.Program(c.Tools, search.Name)
		mine := host.LookPath(search.Name)
		if declared || mine == "" || within(search.Name, c.Ignore...) || sameFile(mine, search.Found) {
			continue
		}
		if search.Found == "" {
			return fault.Build.Errorf("%s looked for the program %s, which is on your PATH as %s but is not among its tools", c.Argv[0], search.Name, mine).
				WithHint("add %s to tools or, if it should not be found, to ignore", search.Name)
		}
		return fault.Build.Errorf("%s ran %s, but on your PATH %s is %s", c.Argv[0], search.Found, search.Name, mine).
			WithHint("add %s to tools to run yours, or %s to run the system's", search.Name, search.Found)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// auditMissed refuses a path that the program did not find, and would have found beside the recipe file.
func (c *Config) auditMissed(u *usage) error {
	accounted := slices.Concat(slices.Collect(maps.Values(c.Paths)), c.Outputs, c.Ignore)
	for _, path := range u.Missed {
		if c.RecipeDir != "" && !within(path, accounted...) && exists(filepath.Join(c.RecipeDir, path)) {
			return fault.Build.Errorf("%s looked for %q, which lies beside the recipe but is not among its inputs", c.Argv[0], path).
				WithHint("make it an input, and give it that place in paths; or, if it should not be found, add it to ignore")
		}
	}
	return nil
}

// machineState is where the C library and others look for settings and caches, and do as well without.
var machineState = []string{"/etc", "/run", "/var/cache", "/var/db", "/var/lib/sss"}

// auditReads refuses a file whose content no tool and no package accounts for.
func (c *Config) auditReads(u *usage) error {
	system := realPaths(systemPaths())
	var installed []string
	for _, file := range u.Read {
		switch {
		case within(file, machineState...) || within(file, c.Ignore...):
		case !within(file, system...):
			return fault.Build.Errorf("%s tried to read %q, which is not among its inputs or tools", c.Argv[0], file).
				WithHint("add it, or a directory that holds it, to tools; or, if it does not matter, to ignore")
		case c.Host != AnyHost:
			installed = append(installed, file)
		}
	}
	if len(installed) == 0 {
		return nil
	}
	return c.auditSystemFiles(installed)
}

func (c *Config) auditSystemFiles(files []string) error {
	packages, err := host.Installed()
	if err != nil {
		return err
	}
	file := packages.Uncovered(files)
	if file == "" {
		return nil
	}
	return fault.Build.Errorf("%s read %q, which is not as any package installed it, so an upgrade would go unnoticed", c.Argv[0], file).
		WithHint("add %s to tools", packages.Installation(file))
}

// auditLinks refuses a symlink of the result that leads into the scratch directory, which is about to be removed.
func (s scratch) auditLinks(ctx context.Context) error {
	names := []string{string(s), trace.RealPath(string(s))}
	var visit func(disk.Entry) error
	visit = func(e disk.Entry) error {
		if e.Kind == object.Dir {
			if err := e.MakeWritable(); err != nil { // and so readable, as admission would make it
				return err
			}
			return e.EachChild(visit)
		}
		if e.Kind != object.Symlink {
			return nil
		}
		target, err := e.Readlink()
		if err == nil && within(target, names...) {
			return fault.Build.Errorf("the output %q is a link into the command's private directory, which is removed after the run", e.Rel()).
				WithHint("make the link relative, as ln -sr does")
		}
		return err
	}
	root, err := disk.Walk(ctx, disk.At(s.out()))
	if err != nil {
		return err
	}
	return visit(root)
}
