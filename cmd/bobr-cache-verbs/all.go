package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/cachecli"
	"bobr/lib/builds/cache"
	"bobr/lib/tool"
)

var allVerb = &tool.Verb{
	Name:        "all",
	Args:        "CMD...",
	Summary:     "run a build, caching the compilers, linkers and archivers that it starts",
	Description: "The command itself is not traced. The known tools are cached wherever it starts them through PATH, and in the projects that CMake configures. Go keeps its cache in the store too.",
	Examples:    []string{"bobr-cache all ./build.sh"},
	Flags:       []cli.Flag{tool.StoreFlag, tool.ProvidersFlag},
	Run:         all,
}

func all(c *tool.Call) error {
	opened, err := open(c)
	if err != nil {
		return err
	}
	return exit(cachecli.All(opened, c.Argv, flagVariables(c, opened)...))
}

// flagVariables passes the flags on to the build's steps.
func flagVariables(c *tool.Call, opened *cache.Cache) (variables []string) {
	if c.IsSet(tool.StoreFlag.Name) {
		variables = append(variables, "BOBR_STORE="+opened.Store.Dir)
	}
	if c.IsSet(tool.ProvidersFlag.Name) {
		variables = append(variables, cachecli.ProvidersEntry(c.ProvidersPath()))
	}
	return variables
}
