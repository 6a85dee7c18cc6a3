// Package command holds the Command builder, which runs a program of the host on private copies
// of its inputs. It needs no root file system and no namespaces; where the kernel has Landlock,
// whatever the recipe does not declare is out of the program's reach.
package command

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	"bobr/lib/build/builder"
	"bobr/lib/build/helper"
	"bobr/lib/build/host"
	"bobr/lib/build/recipe"
	"bobr/lib/build/runlog"
	"bobr/lib/build/statcache"
	"bobr/lib/build/store"
	"bobr/lib/fault"
)

// Options are what a run of the builder takes from its caller. None of them affects the result.
type Options struct {
	Cache  *statcache.Cache // for checking tools and the host
	Output io.Writer        // gets what the program prints, as it does; if nil, an error quotes the end of it
}

// Build runs a Command recipe.
func Build(ctx context.Context, st *store.Store, job *builder.Job, cfg *recipe.Command, opts Options) (builder.Output, error) {
	if err := checkPins(ctx, opts.Cache, cfg); err != nil {
		return nil, err
	}
	dir, err := job.Scratch()
	if err != nil {
		return nil, err
	}
	s := scratch(dir)
	if err := s.fill(ctx, job, cfg); err != nil {
		return nil, err
	}
	req, err := s.request(st, job, cfg)
	if err != nil {
		return nil, err
	}
	log, err := run(ctx, job, req, opts.Output)
	if err != nil {
		return nil, err
	}
	if log.failure != "" {
		return nil, log.explain(cfg.Argv[0]+" "+log.failure, opts.Output == nil)
	}
	// A tool that changed during the run would put a result under a key that does not describe it.
	if err := checkPins(ctx, opts.Cache, cfg); err != nil {
		return nil, err
	}
	for _, output := range cfg.Outputs {
		if err := s.collect(output); errors.Is(err, os.ErrNotExist) {
			return nil, log.explain(cfg.Argv[0]+" exited with status 0 but did not write its output "+output, opts.Output == nil)
		} else if err != nil {
			return nil, fault.Build.Errorf("output %s: %w", output, err)
		}
	}
	return builder.Staged{Path: s.out()}, nil
}

// checkPins refuses a host or a tool that is not the one in the key.
func checkPins(ctx context.Context, cache *statcache.Cache, cfg *recipe.Command) error {
	const hint = "run bobr-hash pin, or the exec command, again"
	if cfg.Host != recipe.AnyHost {
		digest, err := host.Digest(ctx, cache)
		if err != nil {
			return fault.Build.Errorf("the recipe is pinned to another host: %w", err)
		}
		if digest != cfg.Host {
			return fault.Build.Errorf("the host changed: its digest is %s, and the recipe is pinned to %s", digest, cfg.Host).WithHint(hint)
		}
	}
	for _, tool := range cfg.Tools {
		hash, err := cache.Hash(ctx, tool.Path)
		if err != nil {
			return fault.Build.Errorf("tool %s: %w", tool.Name, err).WithHint(hint)
		}
		if hash != tool.Hash {
			return fault.Build.Errorf("tool %s changed: %s has the hash %s, and the recipe is pinned to %s", tool.Name, tool.Path, hash, tool.Hash).
				WithHint(hint)
		}
	}
	return nil
}

// transcript is how a program ended, and where its output is.
type transcript struct {
	path     string
	failure  string
	confined bool
}

// run has a supervisor run the program, and returns when no process of it is left.
func run(ctx context.Context, job *builder.Job, req *request, output io.Writer) (transcript, error) {
	file, err := job.Raw("command")
	if err != nil {
		return transcript{}, err
	}
	job.Log(ctx, runlog.Event{Status: runlog.Running, Op: "command", Message: "running " + req.Argv[0], RawLog: file.Name()})
	attr := new(syscall.SysProcAttr)
	asUser(attr)
	supervisor, err := helper.Start(supervisorRole, logWriter{file, output}, attr)
	if err != nil {
		return transcript{}, errors.Join(err, file.Close())
	}
	var rep reply
	if err = supervisor.Call(ctx, req, &rep); err == nil {
		err = supervisor.Close()
	}
	if err == nil && !rep.Confined {
		job.Log(ctx, runlog.Event{Status: runlog.Running, Op: "command", Message: "this system has no Landlock, so undeclared inputs go unnoticed"})
	}
	return transcript{file.Name(), rep.Failure, rep.Confined}, errors.Join(err, file.Close())
}

// logWriter also shows what it logs. A viewer that has gone away does not fail the build.
type logWriter struct{ log, viewer io.Writer }

func (w logWriter) Write(data []byte) (int, error) {
	if w.viewer != nil {
		_, _ = w.viewer.Write(data)
	}
	return w.log.Write(data)
}

func (t transcript) explain(what string, quote bool) error {
	tail := builder.Tail(t.path)
	err := fault.Build.Errorf("%s\nlog: %s", what, t.path)
	if quote {
		err = fault.Build.Errorf("%w%s", err.Err, tail)
	}
	switch said := strings.ToLower(what + tail); {
	case t.confined && strings.Contains(said, "permission denied"):
		return err.WithHint("a command reads only its inputs, its tools and the system's packages, and writes only in its own " +
			"directory; declare what it lacks with --in, --tool or --cache-dir (in a recipe: inputs, tools, cache_dirs)")
	case strings.Contains(said, "no such file") || strings.Contains(said, "not found"):
		return err.WithHint("a command runs on copies of its inputs, with only its tools, /usr/bin and /bin on PATH; " +
			"declare what it lacks with --in or --tool (in a recipe: inputs, tools)")
	case t.failure == "":
		return err.WithHint("an output is a path relative to the command's working directory")
	}
	return err
}
