package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/trace"
	"bobr/lib/fault"
)

// run is a job whose command has run under the tracer.
type run struct {
	*job
	record   *trace.Record
	duration time.Duration
	stdin    stdin // before it
	obstacle *trace.Obstacle

	// conventional is set for a known tool that ran no script, about which more can be assumed.
	conventional bool
	private      bool // it read or wrote something that other users cannot
	bound        bool // its entry holds only in this place
	setModes     bool // an output has a mode that no umask explains
	realRoots    map[string]string
	closedDirs   map[string]bool
	facts        []fact
	states       []state
	outputs      []output
}

// refuse records the first reason not to keep the run.
func (r *run) refuse(reason Reason, detail string) {
	if r.obstacle == nil {
		r.obstacle = &trace.Obstacle{Reason: reason, Detail: detail}
	}
}

// execute runs the command. An error of the kind fault.Unsupported means that it cannot be traced.
func (j *job) execute() (*run, error) {
	if err := j.cmd.beforeRun(); err != nil {
		return nil, err
	}
	if err := j.ctx.Err(); err != nil {
		return nil, err
	}
	harmless, fifo := j.jobserver()
	cmd := &trace.Command{
		Path: j.program, Args: j.args, Env: j.env, Stdin: j.cmd.Stdin, Stdout: j.cmd.Stdout, Stderr: j.cmd.Stderr,
		SearchPath: j.searchPath, Ignore: slices.Concat(j.cmd.Ignore, j.cmd.Scratch, fifo), Harmless: harmless,
		Conventional: j.tool != nil, Digest: j.digest,
	}
	r := &run{job: j, stdin: lookAtStdin(j.cmd.Stdin)}
	started := time.Now()
	record, err := trace.Run(cmd)
	if errors.Is(err, syscall.ENOEXEC) {
		cmd.Path, cmd.Args = throughShell(j.program, j.args)
		record, err = trace.Run(cmd)
	}
	if _, unstartable := errors.AsType[*trace.StartError](err); err != nil && !unstartable {
		return nil, fault.Unsupported.Errorf("%w", err)
	} else if err != nil {
		return nil, err
	}
	r.record, r.duration = record, time.Since(started)
	r.conventional = j.tool != nil && !record.RanScript && (j.tool.kind != plain || r.ranOnly("m4"))
	if record.Status != 0 && (record.Obstacle == nil || record.Obstacle.Reason == trace.InputChanged) {
		r.refuse(Failed, describeStatus(record.Status))
	}
	if record.Obstacle != nil {
		r.refuse(record.Obstacle.Reason, record.Obstacle.Detail)
	}
	for _, path := range j.cmd.Outputs {
		if _, err := os.Lstat(path); err != nil {
			r.refuse(MissingOutput, path)
		}
	}
	return r, nil
}

// ranOnly reports whether the tool ran no other program than this helper, such as a plug-in.
func (r *run) ranOnly(helper string) bool {
	return !slices.ContainsFunc(r.record.Programs, func(name string) bool {
		return name != helper && name != r.realName && name != filepath.Base(r.program) && !strings.HasPrefix(name, "ld-") && !strings.HasPrefix(name, "ld.so")
	})
}

func describeStatus(status syscall.WaitStatus) string {
	if status.Signaled() {
		return status.Signal().String()
	}
	return "exit status " + strconv.Itoa(status.ExitStatus())
}

func (r *run) outcome() Outcome {
	outcome := r.job.outcome(Miss, r.obstacle)
	if r.obstacle != nil {
		outcome.Kind = Uncached
	}
	outcome.Status, outcome.WriteError = r.record.Status, r.record.WriteError
	for _, change := range r.record.Changes {
		outcome.Outputs = append(outcome.Outputs, change.Path)
	}
	return outcome
}

func (j *job) runAndKeep() (Outcome, error) {
	if err := j.Store.CheckWritable(); err != nil {
		return j.decline(&trace.Obstacle{Reason: StoreFailed, Detail: err.Error()}), nil
	}
	causes := j.causes()
	r, err := j.execute()
	if errors.Is(err, fault.Unsupported) {
		return j.decline(&trace.Obstacle{Reason: NoTracing, Detail: err.Error()}), nil
	} else if err != nil {
		return Outcome{}, err
	}
	kept, added := r.keep()
	outcome := r.outcome()
	outcome.StateKey, outcome.Result, outcome.Causes = kept.key, kept.result, causes
	j.account(&outcome, r.record, added)
	return outcome, nil
}

// keep stores the run unless there is a reason not to, and returns the disk space that this took.
func (r *run) keep() (kept candidate, added int64) {
	for _, step := range []func(){r.checkTimes, r.describeOutputs, r.deriveFacts} {
		if r.obstacle == nil {
			step()
		}
	}
	if r.obstacle != nil {
		return kept, 0
	}
	w, err := r.Store.Begin(r.ctx)
	if err != nil {
		r.refuse(StoreFailed, err.Error())
		return kept, 0
	}
	defer w.Close()
	kept, err = r.store(w)
	if obstacle, ok := errors.AsType[*trace.Obstacle](err); ok {
		r.refuse(obstacle.Reason, obstacle.Detail)
	} else if err != nil {
		r.refuse(StoreFailed, err.Error())
	}
	return kept, w.Added
}

func (r *run) store(w *storage.Writer) (candidate, error) {
	var names, searchPath []string
	if r.place.relocatable {
		names = r.place.names()
	}
	if path := r.getenv("PATH"); !r.conventional && path != "" {
		searchPath = []string{path}
	}
	date := r.todaysDate()
	words := newFinder(slices.Concat(names, searchPath, date)...)
	content := r.resultContent(words)
	defer content.Close()
	result, err := w.Add(r.ctx, &refusing{content, words, date}, r.private)
	if err != nil {
		return candidate{}, err
	}
	if r.bound || words.foundAny(names...) {
		r.addSetting(placeFact)
	}
	if r.record.DependsOnPath || words.foundAny(searchPath...) {
		r.addSetting(searchPathFact)
	}
	set := newPathSet(r.facts, r.states, r.duration)
	kept := candidate{key: set.stateKey(r.key, r.states), result: result}
	if err := r.publish(w, set, kept.key, result, r.private); err != nil {
		return candidate{}, err
	}
	return kept, nil
}

// refusing is a result's content, which ends in an error if it held today's date.
type refusing struct {
	io.Reader
	words *finder
	date  []string
}

func (r *refusing) Read(buf []byte) (int, error) {
	n, err := r.Reader.Read(buf)
	if r.words.foundAny(r.date...) {
		return n, &trace.Obstacle{Reason: Clock, Detail: "the result holds today's date"}
	}
	return n, err
}
