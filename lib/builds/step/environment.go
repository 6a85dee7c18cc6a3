package step

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/cache"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/builds/trace"
)

// invocation is the step as package cache takes it. Close it after the run.
type invocation struct {
	cache.Command
	scratch string // holds HOME and TMPDIR; made only if the command runs
	made    bool
}

func (s *Step) newInvocation() (*invocation, error) {
	dir, err := unix.Getwd()
	if err != nil {
		return nil, os.NewSyscallError("getcwd", err)
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	in := &invocation{scratch: filepath.Join(trace.RealPath(absolute(os.TempDir(), dir)), "bobr-exec-"+rand.Text())}
	in.Command = cache.Command{
		Args: s.Argv, Name: s.Name, Stdin: null, Stdout: s.Output, Stderr: s.Output,
		Inputs: sortedSet(slices.Concat(s.outermostInputs(), s.toolPaths)), Outputs: sortedSet(s.Outputs),
		KeyAllEnv: true, Relocatable: true, Scratch: []string{in.scratch},
	}
	declared := s.declaredVariables()
	places := map[string]string{"HOME": in.scratch + "/home", "TMPDIR": in.scratch + "/tmp", "BOBR_BUILD_DIR": dir}
	for _, name := range sortedSet(s.CacheDirs) {
		places[name] = filepath.Join(s.Cache.Store.Dir, string(store.CommandCache), name)
		in.Ignore = append(in.Ignore, places[name])
	}
	maps.DeleteFunc(places, func(name, _ string) bool { _, set := declared[name]; return set })
	in.Unkeyed = slices.Collect(maps.Keys(places))

	seed := sha256.Sum256(fmt.Appendf(nil, "bobr-step-seed %q %q %q", s.Argv, in.Outputs, declared))
	env := builder.FixedEnvironment(seed)
	env["PATH"] = strings.Join(s.searchPath(), ":")
	maps.Copy(env, places)
	maps.Copy(env, declared)
	in.Env = env.List()
	return in, nil
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// outermostInputs leaves out the inputs that lie in another, so that naming them changes no key.
func (s *Step) outermostInputs() []string {
	elsewhere := slices.DeleteFunc(slices.Clone(s.Inputs), filepath.IsLocal)
	inside := slices.DeleteFunc(slices.Clone(s.Inputs), func(path string) bool { return !filepath.IsLocal(path) })
	return append(command.Outermost(inside), elsewhere...)
}

// makeDirs makes the directories that the variables name.
func (in *invocation) makeDirs() error {
	if in.made {
		return nil
	}
	if err := os.Mkdir(in.scratch, 0o700); err != nil {
		return err
	}
	in.made = true
	for _, dir := range in.Ignore {
		_ = os.MkdirAll(dir, 0o777) // in a read-only store the command does without, or says why it cannot
	}
	return errors.Join(os.Mkdir(in.scratch+"/home", 0o755), os.Mkdir(in.scratch+"/tmp", 0o755))
}

func (in *invocation) close() {
	_ = in.Stdin.Close()
	if in.made {
		_ = disk.RemoveAll(in.scratch) // it lies among temporary files
	}
}

func (s *Step) declaredVariables() map[string]string {
	env := map[string]string{}
	for _, entry := range s.Env {
		name, value, given := strings.Cut(entry, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if given {
			env[name] = value
		}
	}
	return env
}

// searchPath is the caller's PATH, with whatever it takes to lead to the tools. The directory of
// a single program comes first only if it must, since its neighbours come with it.
func (s *Step) searchPath() []string {
	var first, last []string
	callers := cache.SearchPath(os.Environ())
	for _, path := range s.toolPaths {
		bin, isDir := host.BinDir(recipe.Tool{Path: path})
		switch found := trace.LookPath(callers, filepath.Base(path)); {
		case isDir:
			first = append(first, bin)
		case found == path || unix.Access(path, unix.X_OK) != nil:
		case found == "":
			last = append(last, filepath.Dir(path))
		default:
			first = append(first, filepath.Dir(path))
		}
	}
	return slices.Concat(first, callers, last)
}
