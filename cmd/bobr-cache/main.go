// Command bobr-cache caches any command, or the tools of any build.
//
// A build starts it once for each step, and lib/tool alone would add half to the time of a hit.
// So this program handles only a command without flags, and leaves the rest to bobr-cache-verbs.
package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/cmd/internal/cachecli"
	"bobr/lib/builds/cache"
	"bobr/lib/settings"
)

func main() {
	os.Exit(run(os.Args)) //nolint:forbidigo // this program does without lib/tool
}

func run(words []string) int {
	switch name := filepath.Base(words[0]); {
	case name == cache.LauncherName && len(words) > 1:
		return runCommand(words[1:], true)
	case !strings.HasPrefix(name, "bobr-cache"):
		return runCommand(append([]string{name}, words[1:]...), true)
	}
	verb, args := "run", words[1:]
	if len(args) > 0 && slices.Contains(cachecli.Verbs, args[0]) {
		verb, args = args[0], args[1:]
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || verb != "run" && verb != "all" {
		return cachecli.StartFailed(cache.Become(append([]string{cachecli.Beside("bobr-cache-verbs")}, words[1:]...), os.Environ()))
	}
	if verb == "all" || cache.IsDriver(args[0]) {
		return runBuild(args)
	}
	return runCommand(args, false)
}

func runBuild(args []string) int {
	c, err := cachecli.Open("", settings.Providers())
	if err != nil {
		cachecli.Warn("the build runs uncached: %v", err)
		return cachecli.StartFailed(cache.Become(args, os.Environ()))
	}
	return cachecli.All(c, args)
}

func runCommand(args []string, knownOnly bool) int {
	cmd := cache.Command{Args: args, Env: os.Environ(), KnownOnly: knownOnly}
	c, err := cachecli.Open("", settings.Providers())
	if err != nil {
		cachecli.Warn("%s runs uncached: %v", args[0], err)
		return cachecli.StartFailed(cache.Bypass(cmd))
	}
	return cachecli.Run(context.Background(), c, cmd)
}
