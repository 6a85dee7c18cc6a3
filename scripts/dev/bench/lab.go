package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// lab is a scratch directory in which commands run, with $W the workloads and a BOBR_HOME of its own.
// Its first error sticks, and makes every later call do nothing.
type lab struct {
	ctx      context.Context
	dir      string
	vars     map[string]string
	cleanups []func()
	err      error
}

func newLab(ctx context.Context) *lab {
	l := &lab{ctx: ctx}
	source, err := os.Getwd()
	l.check(err)
	l.check(os.MkdirAll(*dataDir, 0o755))
	l.dir, err = os.MkdirTemp(*dataDir, "scratch-")
	l.check(err)
	l.check(os.Chmod(l.dir, 0o755))
	l.vars = map[string]string{
		"W": *dataDir, "SOURCE": source, "HOME": l.dir, "BOBR_HOME": filepath.Join(l.dir, "home"),
		"PATH":    source + "/bin:" + source + "/scripts:" + os.Getenv("PATH"),
		"GOCACHE": goEnv("GOCACHE"), "GOMODCACHE": goEnv("GOMODCACHE"), "GOFLAGS": goEnv("GOFLAGS"),
		"AWS_EC2_METADATA_DISABLED": "true",
		"NIX_CONFIG":                "experimental-features = nix-command\nsubstituters =\nbuild-users-group =",
	}
	for _, name := range []string{"BOBR_TEST_POSTGRES", "BOBR_TEST_S3", "BOBR_TEST_S3_DIR", "BOBR_TEST_S3_ACCESS_KEY", "BOBR_TEST_S3_SECRET_KEY", "BOBR_BENCH_PYTHON", "BOBR_BENCH_PROMPTFOO", "BOBR_TEST_SHARED"} {
		l.vars[name] = os.Getenv(name)
	}
	// On ext4 this spreads the runs' directories over the disk. Side by side, each run
	// would search past the inodes that the run before it, the peer's, had just freed.
	l.sh("chattr +T . || true")
	return l
}

// goEnv is a setting of the user's own, since a lab has another home.
func goEnv(name string) string {
	value, _ := exec.Command("go", "env", name).Output()
	return strings.TrimSpace(string(value))
}

func (l *lab) check(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *lab) close() error {
	err := l.err
	l.err, l.ctx = nil, context.WithoutCancel(l.ctx)
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
	if *keep {
		log.Printf("kept %s", l.dir)
	} else if l.dir != "" {
		// Many at once, since each removal may wait for the disk.
		l.sh(`chmod -R u+rwX . && find . ! -type d -print0 | xargs -0 -r -P 32 -n 200 rm -f && cd / && rm -rf "$OLDPWD"`)
	}
	return err
}

// argv starts a plain line directly, so that no shell is in its time.
func (l *lab) argv(line string) []string {
	if strings.ContainsAny(line, "|&;<>()'\"*\n") || strings.Contains(strings.Fields(line)[0], "=") {
		return []string{"/bin/sh", "-ec", line}
	}
	words := strings.Fields(os.Expand(line, func(name string) string { return l.vars[name] }))
	for _, dir := range filepath.SplitList(l.vars["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, words[0])); err == nil {
			words[0] = path
			break
		}
	}
	return words
}

// exec runs argv with stdout going nowhere, unless it is asked for.
func (l *lab) exec(argv []string, stdout *bytes.Buffer) (elapsed time.Duration, stderr []byte) {
	if l.err != nil {
		return 0, nil
	}
	errors, err := os.Create(filepath.Join(l.dir, ".stderr"))
	if err != nil {
		l.check(err)
		return 0, nil
	}
	defer errors.Close()
	cmd := exec.CommandContext(l.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = l.dir, errors
	if stdout != nil {
		cmd.Stdout = stdout
	}
	for name, value := range l.vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	started := time.Now()
	err = cmd.Run()
	elapsed = time.Since(started)
	stderr, _ = os.ReadFile(errors.Name()) // gone once the lab has removed itself
	if err != nil {
		l.check(fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, stderr[max(0, len(stderr)-1500):]))
	}
	return elapsed, stderr
}

// sh runs an untimed line and returns its stdout.
func (l *lab) sh(line string) string {
	if line == "" {
		return ""
	}
	var stdout bytes.Buffer
	l.exec([]string{"/bin/sh", "-ec", line}, &stdout)
	return strings.TrimSpace(stdout.String())
}

// time runs a line and returns its wall time in seconds.
func (l *lab) time(line string) float64 {
	elapsed, _ := l.exec(l.argv(line), nil)
	return elapsed.Seconds()
}

// usage is what a command used.
type usage struct {
	Seconds float64
	PeakMiB float64          // of its largest process
	Stats   map[string]int64 // summed over every --stats line
}

// inspect runs a line under GNU time, since a child started by Go inherits our own peak.
func (l *lab) inspect(line string) usage {
	peakFile := filepath.Join(l.dir, ".peak")
	elapsed, stderr := l.exec(append([]string{"/usr/bin/time", "-o", peakFile, "-f", "%M"}, l.argv(line)...), nil)
	u := usage{Seconds: elapsed.Seconds(), Stats: map[string]int64{}}
	peakKiB, err := strconv.ParseFloat(l.sh("tail -n 1 .peak"), 64)
	l.check(err)
	u.PeakMiB = peakKiB / 1024
	for line := range bytes.Lines(stderr) {
		var totals struct{ Stats map[string]int64 }
		if bytes.HasPrefix(line, []byte(`{"stats"`)) && json.Unmarshal(line, &totals) == nil {
			for name, n := range totals.Stats {
				u.Stats[name] += n
			}
		}
	}
	return u
}

// fresh sets $N to a new empty directory. Old ones stay until the end, since
// deleting many files slows whatever creates files next.
func (l *lab) fresh() {
	dir, err := os.MkdirTemp(l.dir, "run-")
	l.check(err)
	l.vars["N"] = dir
}

// settle keeps earlier writes out of the next measurement. It also touches and frees
// at least 768 MiB: a virtual machine pays its host for the first touch of a page, which
// can double the time of whatever fills the page cache next.
func settle(mebibytes int) {
	syscall.Sync()
	memory, err := syscall.Mmap(-1, 0, max(768, mebibytes)<<20, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return
	}
	for at := 0; at < len(memory); at += os.Getpagesize() {
		memory[at] = 1
	}
	_ = syscall.Munmap(memory)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func runs(usual int) int {
	if *runCount > 0 {
		return *runCount
	}
	return usual
}
