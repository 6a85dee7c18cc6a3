package cache

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/trace"
)

// job is one call of Run or Lookup.
type job struct {
	*Cache
	ctx     context.Context
	cmd     Command
	started time.Time

	// The command as it is run, without the links of Environment.
	program    string
	args, env  []string
	searchPath []string
	searched   bool
	realName   string // of the program, with links resolved

	tool  *tool // nil for an unknown command
	flags toolFlags
	place place
	umask uint32

	parts []part
	key   object.BuildKey

	hashes   *statcache.Cache
	files    *statcache.Files
	contents sync.Map // by path, the states of files that a lookup had to read
	declared map[string]state
	cleared  []string
	local    []pathSet
	latest   *pathSet // of this command, here or else at a provider

	forbidden string // an output for which a foreign result was refused
}

func (c *Cache) newJob(ctx context.Context, cmd Command) (*job, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = cmp.Or(cmd.Stdin, os.Stdin), cmp.Or(cmd.Stdout, os.Stdout), cmp.Or(cmd.Stderr, os.Stderr)
	j := &job{Cache: c, ctx: ctx, cmd: cmd, started: time.Now(), args: slices.Clone(cmd.Args)}
	j.env, j.searchPath = withoutLinks(cmd.Env)
	return j, j.findProgram()
}

// prepare works out the first key, unless it is plain already that the command cannot be kept.
func (j *job) prepare() *trace.Obstacle {
	if trace.Active() {
		return &trace.Obstacle{Reason: Nested}
	}
	if obstacle := j.identifyTool(); obstacle != nil {
		return obstacle
	}
	if j.tool != nil {
		j.flags = j.tool.readFlags(j.args[1:])
		if j.flags.obstacle != nil {
			return j.flags.obstacle
		}
	}
	if err := j.locate(); err != nil {
		return &trace.Obstacle{Reason: trace.Unreadable, Detail: "the working directory: " + err.Error()}
	}
	mask := syscall.Umask(0o077) // it can be read only by setting it
	syscall.Umask(mask)
	j.umask = uint32(mask)
	j.hashes = j.Hashes()
	if obstacle := j.hashDeclared(); obstacle != nil {
		return obstacle
	}
	j.files = j.hashes.Files()
	j.makeKey()
	return nil
}

func (j *job) getenv(name string) string { return getenv(j.env, name) }

func getenv(env []string, name string) string {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:]
		}
	}
	return ""
}

func (j *job) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(j.place.dir, path)
}

// within reports whether a clean path is dir or lies below it.
func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// jobserver returns the descriptors, or the FIFO, through which Make hands out its job slots.
func (j *job) jobserver() (descriptors []int, fifo []string) {
	for word := range strings.FieldsSeq(j.getenv("MAKEFLAGS")) {
		option, value, _ := strings.Cut(word, "=")
		if option != "--jobserver-auth" && option != "--jobserver-fds" {
			continue
		}
		descriptors, fifo = nil, nil
		if path, found := strings.CutPrefix(value, "fifo:"); found {
			fifo = []string{path}
			continue
		}
		for number := range strings.SplitSeq(value, ",") {
			var stat unix.Stat_t
			if fd, err := strconv.Atoi(number); err == nil && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO {
				descriptors = append(descriptors, fd)
			}
		}
	}
	return descriptors, fifo
}
