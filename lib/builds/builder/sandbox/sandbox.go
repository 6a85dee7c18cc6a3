// Package sandbox holds the builders Sandbox and SandboxInstall, which run steps on an fs-tree
// in Linux namespaces, cut off from the host's files, variables and network.
//
// The steps are children of an init: this program again, as PID 1 of a PID namespace. Starting
// one costs more than a small build, so an init serves one build after another. Each build gets
// its own mounts and IPC objects, and finds no process or network state of an earlier one.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/idmap"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// The directories of a build's scratch space.
const (
	upperDir = "upper" // what the steps changed in /
	workDir  = "work"  // the overlay's own
	buildDir = "build"
	outDir   = "out"
)

// buildUser is the logical uid and gid of a step that does not run as root.
const buildUser = 1

// request is one build, as an init receives it. Its paths are the host's, free of symlinks.
type request struct {
	Rootfs, Scratch string
	Install         bool
	HasBuildUser    bool
	Inputs          []input
	Config          []scriptEntry
	Steps           []step
}

type input struct{ Name, Path string }

type step struct {
	Argv, Env      []string
	Cwd, Search    string // Search is the step's PATH
	AsRoot         bool
	Stdout, Stderr string
}

type reply struct {
	Refusal   string  // why the sandbox could not be set up
	Failure   string  // how the last step that was tried failed
	Durations []int64 // in milliseconds, for each step that was tried
}

// Build runs a Sandbox or a SandboxInstall recipe.
func (p *Pool) Build(ctx context.Context, st *store.Store, job *builder.Job, cfg *Config) (builder.Output, error) {
	if err := p.verify(ctx, job.Inputs); err != nil {
		return nil, err
	}
	req, err := newRequest(job, cfg)
	if err != nil {
		return nil, err
	}
	job.Log(ctx, runlog.Event{Status: runlog.Running, Op: "sandbox", Message: fmt.Sprintf("running %d step(s)", len(req.Steps))})
	rep, err := p.run(ctx, req)
	if err != nil {
		return nil, err
	}
	if rep.Failure != "" {
		last := len(rep.Durations) - 1
		return nil, stepFailure(cfg.Steps[last].Name, req.Steps[last], rep.Failure)
	}
	if err := writeResult(job, cfg, req, rep); err != nil {
		return nil, err
	}
	if cfg.install {
		return internAdditions(ctx, st, filepath.Join(req.Scratch, upperDir), req.Rootfs)
	}
	return builder.Staged{Path: filepath.Join(req.Scratch, outDir)}, nil
}

func newRequest(job *builder.Job, cfg *Config) (*request, error) {
	req := &request{Install: cfg.install, Config: cfg.files, Rootfs: job.Input(RootfsInput).Path}
	if _, err := os.Lstat(filepath.Join(req.Rootfs, privateDir)); err == nil {
		return nil, fault.Build.Errorf("input %s contains %s, which the sandbox needs for itself", RootfsInput, privateDir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := make([]string, len(job.Inputs))
	for i, in := range job.Inputs {
		names[i] = in.Name
		if in.Name != RootfsInput {
			req.Inputs = append(req.Inputs, input{in.Name, in.Path})
		}
	}
	steps, err := cfg.interpolate(names)
	if err != nil {
		return nil, err
	}
	_, _, noBuildUser := idmap.ToDisk(buildUser, buildUser)
	req.HasBuildUser = noBuildUser == nil
	for _, s := range steps {
		if !s.asRoot() && noBuildUser != nil {
			return nil, fmt.Errorf("step %q runs as build-user: %w", s.Name, noBuildUser)
		}
		prepared, err := newStep(job, s, cfg.install)
		if err != nil {
			return nil, err
		}
		req.Steps = append(req.Steps, prepared)
	}
	req.Scratch, err = job.Scratch()
	return req, err
}

func newStep(job *builder.Job, s Step, install bool) (step, error) {
	env := builder.FixedEnvironment(job.Seed)
	env["PATH"] = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"
	env["HOME"], env["TMPDIR"], env["BOBR_STEP_NAME"] = insideBuildDir, "/tmp", s.Name
	env["BOBR_BUILD_DIR"], env["BOBR_CONFIG_DIR"] = insideBuildDir, insideConfigDir
	env["BOBR_INPUTS_DIR"] = insideInputsDir
	if !install {
		env["BOBR_OUT_DIR"] = insideOutDir
	}
	maps.Copy(env, s.Env)
	stdout, stdoutErr := createLog(job, "sandbox-step-"+s.logName()+"-stdout")
	stderr, stderrErr := createLog(job, "sandbox-step-"+s.logName()+"-stderr")
	prepared := step{Argv: s.Argv, Env: env.List(), Cwd: s.Cwd, Search: env["PATH"], AsRoot: s.asRoot(), Stdout: stdout, Stderr: stderr}
	return prepared, errors.Join(stdoutErr, stderrErr)
}

func createLog(job *builder.Job, label string) (string, error) {
	file, err := job.Raw(label)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

func stepFailure(name string, s step, how string) error {
	return fault.Build.Errorf("step %q %s\nstdout: %s\nstderr: %s%s", name, how, s.Stdout, s.Stderr, builder.Tail(s.Stderr))
}

func writeResult(job *builder.Job, cfg *Config, req *request, rep *reply) error {
	type result struct {
		Name       string `json:"name"`
		RunAs      string `json:"run_as"`
		ExitCode   int    `json:"exit_code"`
		DurationMS int64  `json:"duration_ms"`
		Stdout     string `json:"stdout_path"`
		Stderr     string `json:"stderr_path"`
	}
	results := make([]result, len(req.Steps))
	for i, s := range req.Steps {
		results[i] = result{Name: cfg.Steps[i].Name, RunAs: cfg.Steps[i].RunAs, DurationMS: rep.Durations[i], Stdout: s.Stdout, Stderr: s.Stderr}
	}
	file, err := job.Raw("sandbox-result")
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(map[string][]result{"steps": results}), file.Close())
}

// privateDir holds the build's own directories inside the sandbox.
const privateDir = "/__bobr"

// mountPoints are the directories of / that the sandbox covers.
func mountPoints() []string { return []string{privateDir, "/dev", "/proc", "/run", "/tmp"} }
