package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// scratch is the directory of one run.
type scratch string

func (s scratch) work() string  { return string(s) + "/build" }
func (s scratch) home() string  { return string(s) + "/home" }
func (s scratch) tmp() string   { return string(s) + "/tmp" }
func (s scratch) tools() string { return string(s) + "/tools" }
func (s scratch) out() string   { return string(s) + "/out" }

// fill copies the inputs to their places, and makes the directories that outputs go into.
func (s scratch) fill(ctx context.Context, job *builder.Job, cfg *Config) error {
	implied := map[string]bool{}
	for _, input := range job.Inputs {
		addParents(implied, cfg.Paths[input.Name])
		place := filepath.Join(s.work(), cfg.Paths[input.Name])
		if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
			return err
		}
		copied, err := ondisk.Copy(ctx, input.Path, place, ondisk.Options{Stamp: true})
		switch {
		case err != nil:
			return fmt.Errorf("input %s: %w", input.Name, err)
		case place == s.work() && copied.Kind != object.Dir:
			return fault.Build.Errorf("input %s is a file, and only a directory can be placed at .", input.Name)
		}
		if err := input.VerifyCopy(ctx, copied.Hash); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(s.work(), 0o755), os.Mkdir(s.home(), 0o755), os.Mkdir(s.tmp(), 0o755)); err != nil {
		return err
	}
	work, err := os.OpenRoot(s.work())
	if err != nil {
		return err
	}
	defer work.Close()
	for _, output := range Outermost(cfg.Outputs) {
		// An input in the way is the program's to deal with.
		if work.MkdirAll(filepath.Dir(output), 0o755) == nil {
			addParents(implied, output)
		}
	}
	// Neither the caller's umask nor the hour is in the key, so the program must not see them.
	for dir := range implied {
		if err := disk.At(filepath.Join(s.work(), dir)).Shape(object.Dir, disk.Form{Mode: 0o755, Stamp: true}); err != nil {
			return err
		}
	}
	return nil
}

func addParents(dirs map[string]bool, path string) {
	for path = filepath.Dir(path); !dirs[path]; path = filepath.Dir(path) {
		dirs[path] = true
	}
}

func (s scratch) request(st *store.Store, job *builder.Job, cfg *Config) (*request, error) {
	req := &request{Program: cfg.Argv[0], Argv: cfg.Argv, Dir: s.work(), Writable: []string{s.work(), s.home(), s.tmp()}}
	if !cfg.runsInput() {
		var ok bool
		if req.Program, ok = host.Program(cfg.Tools, cfg.Argv[0]); !ok {
			return nil, fault.Build.Errorf("the program %q is not among the tools", cfg.Argv[0]).WithHint("bobr-hash pin fills them in")
		}
		if strings.Contains(cfg.Argv[0], "/") {
			req.Argv = append([]string{req.Program}, cfg.Argv[1:]...)
		}
	}
	search, err := s.searchPath(cfg.Tools)
	if err != nil {
		return nil, err
	}
	for _, tool := range cfg.Tools {
		req.Readable = append(req.Readable, tool.Path)
	}
	env := builder.FixedEnvironment(job.Seed)
	env["PATH"], env["HOME"], env["TMPDIR"], env["BOBR_BUILD_DIR"] = search, s.home(), s.tmp(), s.work()
	for _, name := range cfg.CacheDirs {
		env[name] = st.In(store.CommandCache, name)
		if err := errors.Join(st.MakeArea(store.CommandCache), os.MkdirAll(env[name], 0o775)); err != nil {
			return nil, err
		}
		req.Writable = append(req.Writable, env[name])
	}
	maps.Copy(env, cfg.Env)
	req.Env, req.Search = env.List(), env["PATH"]
	return req, nil
}

// searchPath returns PATH. A program gets a directory with a link to it, so that its
// undeclared neighbours stay off PATH.
func (s scratch) searchPath(tools []recipe.Tool) (string, error) {
	var dirs []string
	for i, tool := range tools {
		dir, isDir := host.BinDir(tool)
		if !isDir {
			dir = filepath.Join(s.tools(), strconv.Itoa(i))
			if err := errors.Join(os.MkdirAll(dir, 0o755), os.Symlink(tool.Path, filepath.Join(dir, tool.Name))); err != nil {
				return "", err
			}
		}
		if strings.Contains(dir, ":") {
			return "", fault.Build.Errorf("tool %s: %q cannot be on PATH, because of its colon", tool.Name, dir)
		}
		dirs = append(dirs, dir)
	}
	return strings.Join(append(dirs, "/usr/bin", "/bin"), ":"), nil
}

// collect moves an output to the result. No symlink on the way is followed, since one could lead
// to a file of the host, and the program may have left any directory read-only.
func (s scratch) collect(output string) error {
	from := string(s)
	for part := range strings.SplitSeq(filepath.Base(s.work())+"/"+output, "/") {
		if stat, err := disk.At(from).Stat(); err == nil && stat.Kind != object.Dir {
			return fmt.Errorf("%s is a %s, not a directory", filepath.Base(from), stat.Kind)
		}
		from = filepath.Join(from, part)
		if _, err := os.Lstat(from); err != nil {
			return err
		}
		if err := disk.At(from).MakeWritable(); err != nil {
			return err
		}
	}
	to := filepath.Join(s.out(), output)
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return durable.Replace(from, to)
}
