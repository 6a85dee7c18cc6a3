// Package step is `bobr-realize exec`: one command that goes through package cache in a
// fixed environment, with declared inputs and outputs, and whose result gets a name.
package step

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/cache"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Step is one command, as its flags describe it. Paths start from the working directory.
type Step struct {
	Argv, Inputs, Outputs, Tools, CacheDirs []string

	Env   []string // NAME=VALUE, or NAME for the caller's value if it has one
	Host  string   // "" or command.AnyHost; it matters only where the step is lowered
	Name  string   // "" names it after the first output
	Force bool     // replace an output directory whatever it holds

	Cache         *cache.Cache
	Providers     secondary.Config
	ProvidersFile string   // from which they were read
	Stdin         *os.File // the caller's, which the command does not get; may be nil
	Output        *os.File // gets all that the command prints

	named     bool     // it gets a ref
	toolPaths []string // of Tools
}

// Prepare makes every refusal that needs no run. It leaves Inputs and Outputs as clean paths.
func (s *Step) Prepare(ctx context.Context) error {
	for _, step := range []func() error{s.checkSettings, s.cleanOutputs, s.chooseName, s.checkInputs, s.findTools} {
		if err := step(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *Step) checkSettings() error {
	if s.Host != "" && s.Host != command.AnyHost {
		return fault.Usage.Errorf("--host takes only the value %q", command.AnyHost)
	}
	env := s.declaredVariables()
	for name := range env {
		if !object.IsPlainName(name) {
			return fault.Invalid.Errorf("--env: the name %q must match [A-Za-z0-9._-]+", name)
		}
	}
	for _, name := range s.CacheDirs {
		if _, set := env[name]; set || !recipe.IsIdentifier(name) {
			return fault.Invalid.Errorf("--cache-dir: %q must be the name of a variable that --env does not set", name)
		}
	}
	return nil
}

func (s *Step) cleanOutputs() error {
	for i, path := range s.Outputs {
		s.Outputs[i] = relativeIfInside(path)
		switch {
		case path == "" || !filepath.IsLocal(s.Outputs[i]):
			return fault.Invalid.Errorf("--out %q does not lie in the working directory", path).
				WithHint("run from a directory that holds it, or leave it undeclared: it is restored all the same")
		case s.Outputs[i] == ".":
			return fault.Invalid.Errorf("--out cannot be the working directory, since an output is replaced whole").
				WithHint("name the files or directories that the command writes")
		}
	}
	return nil
}

func (s *Step) chooseName() error {
	s.named = s.Name != "" || len(s.Outputs) > 0
	if s.Name != "" {
		return store.CheckName(s.Name)
	}
	s.Name = recipe.NameOfPath(filepath.Base(s.Argv[0]))
	if len(s.Outputs) > 0 {
		s.Name = recipe.NameOfPath(s.Outputs[0])
	}
	return nil
}

func (s *Step) checkInputs() error {
	var redirected fs.FileInfo
	if s.Stdin != nil {
		redirected, _ = s.Stdin.Stat()
	}
	for i, path := range s.Inputs {
		s.Inputs[i] = relativeIfInside(path)
		switch info, err := os.Stat(path); {
		case err != nil:
			return fault.Invalid.Errorf("--in %q: %w", path, errors.Unwrap(err)).
				WithHint("an input is a file or a directory; in a Makefile, put a prerequisite that is neither after a |")
		case info.Mode().IsRegular() && os.SameFile(info, redirected):
			return fault.Invalid.Errorf("stdin is the input %q, but the command's stdin is always empty", path).
				WithHint("redirect inside the command, as in -- sh -c 'CMD < FILE'; if it reads no stdin, add </dev/null")
		}
	}
	return nil
}

func (s *Step) findTools() error {
	for _, name := range s.Tools {
		path, err := host.Locate(name, ".")
		if err != nil {
			return err
		}
		if _, err := os.Stat(path); err != nil {
			return fault.Invalid.Errorf("--tool %q: %w", name, errors.Unwrap(err))
		}
		s.toolPaths = append(s.toolPaths, path)
	}
	return nil
}

// targets says where the outputs go. None may overlap an input, a tool or the program.
func (s *Step) targets() (targets []store.Target) {
	inputs := slices.Concat(s.Inputs, s.toolPaths)
	if strings.Contains(s.Argv[0], "/") {
		inputs = append(inputs, s.Argv[0])
	}
	earlier, _ := s.Cache.Store.Ref(s.Name)
	for _, path := range command.Outermost(s.Outputs) {
		targets = append(targets, store.Target{Path: path, Force: s.Force, Inputs: inputs, Earlier: store.Part{Hash: earlier, Inner: path}})
	}
	return targets
}

// relativeIfInside knows the working directory by both names: $PWD may lead through symlinks, and Make's $(CURDIR) never does.
func relativeIfInside(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	logical, _ := os.Getwd()
	physical, _ := filepath.EvalSymlinks(logical)
	for _, dir := range []string{logical, physical} {
		if relative, _ := filepath.Rel(dir, path); filepath.IsLocal(relative) {
			return relative
		}
	}
	return filepath.Clean(path)
}
