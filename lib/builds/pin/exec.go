package pin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Exec is one command to cache, as its flags describe it. Paths start from the working directory.
type Exec struct {
	Argv, Inputs, Outputs, Tools, CacheDirs []string
	Env                                     []string // NAME=VALUE, or NAME for the caller's value if it has one
	Host                                    string   // "" or command.AnyHost
	Name                                    string   // "" names it after the first output
	Stdin                                   *os.File // the caller's, which the command does not get; may be nil
}

// Plan lowers the command to a Command node with one Source for each input. It
// first makes Inputs and Outputs clean relative paths.
func (e *Exec) Plan(ctx context.Context, hashes *statcache.Cache) (*recipe.Plan, error) {
	if err := e.normalize(); err != nil {
		return nil, err
	}
	// Slots are numbered in order of path, so that the order of flags enters no key.
	nodes, inputs, places := map[string]any{}, map[string]string{}, map[string]string{}
	for i, path := range command.Outermost(e.Inputs) {
		slot, id := fmt.Sprintf("in%d", i), "--in "+path
		inputs[slot], places[slot] = id, path
		nodes[id] = map[string]any{"tag": recipe.SourceTag, "name": recipe.NameOfPath("input." + path),
			"origin": map[string]string{"tag": "Path", "path": path}}
	}
	config := map[string]any{"argv": e.Argv, "outputs": e.Outputs, "paths": places,
		"env": e.environment(), "tools": e.Tools, "cache_dirs": e.CacheDirs}
	if e.Host != "" {
		config["host"] = e.Host
	}
	nodes[e.Name] = map[string]any{"tag": "Command", "config": config, "inputs": inputs}
	document, err := canon.Marshal(map[string]any{"goals": []string{e.Name}, "nodes": nodes})
	if err != nil {
		return nil, fault.Invalid.Errorf("arguments, paths and variables must be UTF-8: %w", err).
			WithHint("a file with another name can be reached through the directory that holds it")
	}
	file, err := parse(ctx, document, "", ".", hashes)
	if err != nil {
		return nil, err
	}
	return file.Plan()
}

func (e *Exec) normalize() (err error) {
	if len(e.Outputs) == 0 {
		return fault.Usage.Errorf("no output is declared").WithHint("name what the command writes with --out PATH")
	}
	if e.Host != "" && e.Host != command.AnyHost {
		return fault.Usage.Errorf("--host takes only the value %q", command.AnyHost)
	}
	if e.Inputs, err = relative("--in", e.Inputs); err != nil {
		return err
	}
	if e.Outputs, err = relative("--out", e.Outputs); err != nil {
		return err
	}
	if e.Name == "" {
		e.Name = recipe.NameOfPath(e.Outputs[0])
	}
	if slices.Contains(e.Outputs, ".") {
		return fault.Invalid.Errorf("--out cannot be the working directory, since an output is replaced whole").
			WithHint("name the files or directories that the command writes")
	}
	return e.checkInputs()
}

// checkInputs also looks at those inside another, which are not hashed on their own.
func (e *Exec) checkInputs() error {
	var redirected fs.FileInfo
	if e.Stdin != nil {
		redirected, _ = e.Stdin.Stat()
	}
	for _, path := range e.Inputs {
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

// Targets says where the outputs of the planned command go. None may overlap an input or a tool.
func (e *Exec) Targets(plan *recipe.Plan, like store.Target) []store.Target {
	like.Inputs = command.Outermost(e.Inputs)
	for _, tool := range plan.Goals[0].Config.(*command.Config).Tools {
		like.Inputs = append(like.Inputs, tool.Path)
	}
	var targets []store.Target
	for _, like.Path = range command.Outermost(e.Outputs) {
		targets = append(targets, like)
	}
	return targets
}

// relative refuses paths outside the working directory, which have no place in the command's own.
func relative(flag string, paths []string) ([]string, error) {
	clean := make([]string, len(paths))
	for i, path := range paths {
		clean[i] = filepath.Clean(path)
		if filepath.IsAbs(path) {
			clean[i] = fromWorkingDir(path)
		}
		if path == "" || !filepath.IsLocal(clean[i]) {
			return nil, fault.Invalid.Errorf("%s %q does not lie in the working directory", flag, path).
				WithHint("run from a directory that holds every input and output; a program or an installation elsewhere is a --tool")
		}
	}
	return clean, nil
}

// fromWorkingDir knows the working directory by both names: $PWD may lead through symlinks, and Make's $(CURDIR) never does.
func fromWorkingDir(path string) string {
	cwd, _ := os.Getwd()
	if rel, _ := filepath.Rel(cwd, path); filepath.IsLocal(rel) {
		return rel
	}
	cwd, _ = filepath.EvalSymlinks(cwd)
	rel, _ := filepath.Rel(cwd, path)
	return rel
}

func (e *Exec) environment() map[string]string {
	env := map[string]string{}
	for _, entry := range e.Env {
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
