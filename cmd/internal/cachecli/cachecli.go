// Package cachecli is what bobr-cache and bobr-cache-verbs share: running a
// command through the cache, and ending as that command did. It must not link lib/tool.
package cachecli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/relay"
	"bobr/lib/builds/trace"
	"bobr/lib/fault"
	"bobr/lib/settings"
)

// Verbs are the first words that bobr-cache leaves to bobr-cache-verbs, unless a command follows at once.
var Verbs = []string{"run", "all", "env", "stats", cache.GoVerb, "help"}

// Warn prints a warning.
func Warn(format string, args ...any) { fmt.Fprintln(os.Stderr, warning(fmt.Sprintf(format, args...))) }

// warning replaces control characters, since a message may quote a server.
func warning(message string) string {
	return "bobr-cache: warning: " + strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, message)
}

// Open returns the user's cache, with the providers of a file unless that is "". It touches no file.
func Open(storeDir, providers string) (*cache.Cache, error) {
	c, err := cache.Open(storeDir)
	if err == nil && providers != "" {
		warn := func(build relay.Build, message string) { build.Say(warning(message)) }
		c.Remote = &relay.Client{Store: c.Store.Dir, Providers: providers, Warn: warn}
	}
	return c, err
}

// ProvidersEntry names a providers file for steps that run in other directories.
func ProvidersEntry(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" {
		path = absolute
	}
	return settings.ProvidersVariable + "=" + path
}

// Beside returns the path of a program that is installed with this one.
func Beside(name string) string {
	self, _ := os.Executable()
	return filepath.Join(filepath.Dir(self), name)
}

// Run replays or runs a command, and returns the exit code. It may also end the process or replace it.
func Run(ctx context.Context, c *cache.Cache, cmd cache.Command) int {
	outcome, err := c.Run(ctx, cmd)
	if errors.Is(err, context.Canceled) {
		return raise(syscall.SIGINT)
	} else if err != nil {
		return StartFailed(err)
	}
	// Under a build driver a tool's stderr is evidence, as for configure. There All has warned already.
	if outcome.Reason == cache.NoTracing && outcome.First && !cmd.KnownOnly {
		Warn("commands run uncached: %s", outcome.Detail)
	}
	switch {
	case outcome.Kind == cache.Declined:
		return StartFailed(outcome.Become())
	case outcome.Status.Signaled():
		return raise(outcome.Status.Signal())
	case outcome.Status != 0:
		return outcome.Status.ExitStatus()
	case errors.Is(outcome.WriteError, syscall.EPIPE):
		return raise(syscall.SIGPIPE)
	case outcome.WriteError != nil:
		report(fault.Local, "cannot write what the command printed: "+outcome.WriteError.Error())
		return 1
	case len(outcome.Differs) > 0:
		report(fault.Failed, fmt.Sprintf("this run differs from the stored one in %q", outcome.Differs))
		return 1
	}
	return 0
}

func raise(signal syscall.Signal) int {
	trace.Raise(signal)
	return 128 + int(signal)
}

func report(kind fault.Kind, message string) {
	fmt.Fprintf(os.Stderr, "bobr-cache: error[%s]: %s\n", string(kind), message)
}

// StartFailed reports a command that could not be started, and returns the code that a shell has for that.
func StartFailed(err error) int {
	if errors.Is(err, cache.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		report(fault.Missing, err.Error())
		return 127
	}
	report(fault.Local, err.Error())
	return 126
}

// Environment returns the variables that make a build use the cache.
func Environment(c *cache.Cache) ([]string, error) {
	if err := trace.Check(); err != nil {
		return nil, err
	}
	variables, err := c.Environment(os.Environ(), Beside("bobr-cache"))
	if path := settings.Providers(); err == nil && path != "" {
		variables = append(variables, ProvidersEntry(path))
	}
	return variables, err
}

// All replaces this process with a command under Environment and more variables. It returns only if that fails.
func All(c *cache.Cache, args []string, more ...string) int {
	if trace.Active() {
		return StartFailed(cache.Become(args, os.Environ()))
	}
	variables, err := Environment(c)
	if err != nil {
		Warn("the build runs uncached: %v", err)
	} else if err := c.Store.CheckWritable(); err != nil {
		Warn("nothing new is cached: %v", err)
	}
	if c.Remote != nil {
		variables = append(variables, relay.BuildVariable+"="+relay.CurrentBuild().String())
	}
	env := os.Environ()
	for _, variable := range append(variables, more...) {
		name, _, _ := strings.Cut(variable, "=")
		env = append(slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), variable)
	}
	return StartFailed(cache.Become(args, env))
}
