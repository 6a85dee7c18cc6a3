package pin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/build/recipe"
	"bobr/lib/build/statcache"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Exec is one command to cache, as its flags describe it. Paths start from the working directory.
type Exec struct {
	Argv, Inputs, Outputs, Tools, CacheDirs []string
	Env                                     []string // NAME=VALUE, or NAME for the caller's value if it has one
	Host                                    string   // "" or recipe.AnyHost
	Name                                    string   // "" names it after the first output
}

// Plan lowers the command to a Command node with one Source for each input. It
// first makes Inputs and Outputs clean relative paths.
func (e *Exec) Plan(ctx context.Context, hashes *statcache.Cache) (*recipe.Plan, error) {
	if err := e.normalize(); err != nil {
		return nil, err
	}
	// Slots are numbered in order of path, so that the order of flags enters no key.
	nodes, inputs, places := map[string]any{}, map[string]string{}, map[string]string{}
	for i, path := range e.Inputs {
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
	if e.Host != "" && e.Host != recipe.AnyHost {
		return fault.Usage.Errorf("--host takes only the value %q", recipe.AnyHost)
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
	e.Inputs, e.Outputs = outermost(e.Inputs), outermost(e.Outputs)
	return nil
}

// relative refuses paths outside the working directory, which have no place in the command's own.
func relative(flag string, paths []string) ([]string, error) {
	clean := make([]string, len(paths))
	for i, path := range paths {
		clean[i] = filepath.Clean(path)
		if filepath.IsAbs(path) {
			if cwd, err := os.Getwd(); err == nil {
				clean[i], _ = filepath.Rel(cwd, path)
			}
		}
		if path == "" || !filepath.IsLocal(clean[i]) {
			return nil, fault.Invalid.Errorf("%s %q does not lie in the working directory", flag, path).
				WithHint("run from a directory that holds every input and output; a program or an installation elsewhere is a --tool")
		}
	}
	return clean, nil
}

// outermost sorts paths, and drops repeats and those that lie inside another.
func outermost(paths []string) []string {
	named := make(map[string]bool, len(paths))
	for _, path := range paths {
		named[path] = true
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		for path != "." {
			if path = filepath.Dir(path); named[path] {
				return true
			}
		}
		return false
	})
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
