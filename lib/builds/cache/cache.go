// Package cache runs a command once and replays it for as long as all that it
// looked at stays the same. After a hit, the files, stdout, stderr and exit
// status are those that running it here and now would have given.
//
// A lookup has two steps. The first key covers the arguments and the environment,
// and maps to the command's recent path sets: lists of facts, such as "the content
// of main.c" or "nothing at include/stdio.h". The second key covers the first and
// the present state of each fact in one path set, and maps to the result.
//
// This package is the policy. Package trace observes, and package storage stores.
package cache

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/object"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/trace"
	"bobr/lib/settings"
)

// Cache is where results are kept.
type Cache struct {
	Store  storage.Store
	Home   string // holds remembered hashes, the user's known tools and the links of Environment
	Remote Remote // or nil
	Rehash bool   // read every file again, whatever is remembered
}

// SizeVariable bounds the cache's disk space.
const SizeVariable = "BOBR_CACHE_SIZE"

// Open returns the cache of the user's settings. It touches no file. A storeDir other than "" wins over them.
func Open(storeDir string) (*Cache, error) {
	dir, err := settings.Store(storeDir)
	if err != nil {
		return nil, err
	}
	c := &Cache{Store: storage.Store{Dir: dir, MaxSize: storage.DefaultMaxSize}}
	c.Home, _ = settings.Home() // without one, nothing is remembered
	if size := os.Getenv(SizeVariable); size != "" {
		c.Store.MaxSize, err = settings.ParseSize(SizeVariable, size)
	}
	return c, err
}

// Hashes returns the remembered hashes of files, or nil if there is no home.
func (c *Cache) Hashes() *statcache.Cache {
	if c.Home == "" {
		return nil
	}
	return statcache.Open(c.inHome("hashes"), c.Rehash)
}

func (c *Cache) inHome(name string) string {
	if c.Home == "" {
		return ""
	}
	return filepath.Join(c.Home, name)
}

// Command is a program to run in the working directory.
type Command struct {
	Args []string
	Env  []string // all that it sees; its PATH finds the program
	// The default for each is this process's own.
	Stdin, Stdout, Stderr *os.File

	KnownOnly   bool     // nobody vouches for it, so it is declined unless it is a known tool
	KeyAllEnv   bool     // key all of Env but PATH and Unkeyed, even for a known tool
	Unkeyed     []string // names of variables whose values do not matter
	Ignore      []string // files and directories that are neither keyed nor restored
	Relocatable bool     // its result does not depend on the working directory's name
	AllowClock  bool     // keep it even if it runs date, make or their like
	Check       bool     // run it even on a hit, and compare the results; a stored one stays

	Inputs  []string // files and directories to key by content, whether it reads them or not
	Outputs []string // paths that must exist afterwards, or nothing is kept
	Name    string   // for Why
	Scratch []string // like Ignore, but not even their names are keyed

	BeforeRun func() error // if set, it is called just before the command is started, and so never for a hit
}

// Kind is how a call ended.
type Kind string

// The kinds of outcome.
const (
	Hit       Kind = "hit"
	RemoteHit Kind = "remote_hit"
	Miss      Kind = "miss"     // it ran and was kept; from Lookup, it would run
	Uncached  Kind = "uncached" // it ran and was not kept
	Declined  Kind = "declined" // it was not run; see Outcome.Become
)

// Reason says why a command was not kept. The names are printed.
type Reason = trace.Reason

// The reasons beside those of package trace.
const (
	Failed        Reason = "failed"
	Clock         Reason = "clock"
	VaryingOutput Reason = "varying_output"
	UnknownTool   Reason = "unknown_tool"
	MissingOutput Reason = "missing_output"
	NoTracing     Reason = "no_tracing"
	StoreFailed   Reason = "store"
	Nested        Reason = "nested" // an outer bobr sees the command, so this one is not counted
)

// Outcome is what became of a command.
type Outcome struct {
	Kind   Kind
	Status syscall.WaitStatus // zero for a hit
	// WriteError is why some of what the command printed could not be passed on.
	WriteError error

	Reason Reason // for Uncached and Declined
	Detail string
	First  bool // this reason was never counted before, so it may be worth a warning

	Key      object.BuildKey // the first key
	StateKey object.ReuseKey // the second key and its object, if there is a result
	Result   object.Hash
	Outputs  []string // the paths that it changed, as it spelled them
	Causes   []Cause  // for a miss: how this run differs from the last stored one

	// With Check: whether there was a stored result, and the outputs, "stdout" or "stderr" that differ from it.
	Checked bool
	Differs []string

	program   string
	args, env []string
}

// Become replaces this process with a command that was Declined. It returns only if that fails.
func (o *Outcome) Become() error { return become(o.program, o.args, o.env) }

// Run replays a command or runs it. An error means that it could not be started:
// nothing that goes wrong with the cache itself is one.
func (c *Cache) Run(ctx context.Context, cmd Command) (Outcome, error) {
	j, err := c.newJob(ctx, cmd)
	if err != nil {
		return Outcome{}, err
	}
	if obstacle := j.prepare(); obstacle != nil {
		return j.decline(obstacle), nil
	}
	defer j.files.Close()
	for found := range j.candidates() {
		if cmd.Check {
			if stored, err := j.summarizeStored(found.result); err == nil {
				return j.check(found, stored)
			}
		} else if outcome, ok := j.replay(found); ok {
			return outcome, nil
		}
	}
	return j.runAndKeep()
}

// Lookup says what Run would do, and changes no output. The paths in absent,
// and all below them, count as not being there.
func (c *Cache) Lookup(ctx context.Context, cmd Command, absent ...string) (Outcome, error) {
	j, err := c.newJob(ctx, cmd)
	if err != nil {
		return Outcome{}, err
	}
	if obstacle := j.prepare(); obstacle != nil {
		return j.outcome(Declined, obstacle), nil
	}
	defer j.files.Close()
	for _, path := range absent {
		j.cleared = append(j.cleared, j.absolute(path))
	}
	for found := range j.candidates() {
		if outputs, err := j.storedOutputs(found.result); err == nil {
			return j.hit(found, outputs), nil
		}
	}
	outcome := j.outcome(Miss, nil)
	outcome.Causes = j.explain(ctx, j.causes(), j.note(outcome, nil))
	return outcome, nil
}

func (j *job) outcome(kind Kind, obstacle *trace.Obstacle) Outcome {
	outcome := Outcome{Kind: kind, Key: j.key, program: j.program, args: j.args, env: j.env}
	if obstacle != nil {
		outcome.Reason, outcome.Detail = obstacle.Reason, obstacle.Detail
	}
	return outcome
}

func (j *job) hit(found candidate, outputs []output) Outcome {
	outcome := j.outcome(Hit, nil)
	if found.remote {
		outcome.Kind = RemoteHit
	}
	outcome.StateKey, outcome.Result, outcome.Outputs = found.key, found.result, j.pathsOf(outputs)
	return outcome
}

// replay restores a result and prints what it printed. If it fails, nothing has changed.
func (j *job) replay(found candidate) (Outcome, bool) {
	restored, err := j.restore(found.result)
	if err != nil {
		return Outcome{}, false
	}
	outcome := j.hit(found, restored.outputs)
	outcome.WriteError = restored.print()
	counts := storage.Counters{hits: 1, savedNanoseconds: int64(max(0, found.set.duration-time.Since(j.started)))}
	if found.remote {
		counts[hits], counts[remoteHits] = 0, 1
		counts[storage.Bytes] = j.adopt(found)
	} else {
		j.Store.Use(found.index)
		j.Store.Use(found.result)
	}
	j.Store.Count(counts)
	return outcome, true
}

func (j *job) decline(obstacle *trace.Obstacle) Outcome {
	outcome := j.outcome(Declined, obstacle)
	if obstacle.Reason != Nested {
		j.account(&outcome, nil, 0)
	}
	return outcome
}
