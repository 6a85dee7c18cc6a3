package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/cachecli"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var envVerb = &tool.Verb{
	Name:     "env",
	Summary:  "print the shell exports that cache every build, as all does for one",
	Examples: []string{`eval "$(bobr-cache env)"`},
	Flags:    []cli.Flag{tool.StoreFlag, tool.ProvidersFlag},
	Run: func(c *tool.Call) error {
		opened, err := open(c)
		if err != nil {
			return err
		}
		variables, err := cachecli.Environment(opened)
		if errors.Is(err, fault.Unsupported) {
			cachecli.Warn("builds run uncached: %v", err)
		} else if err != nil {
			return err
		}
		var exports strings.Builder
		for _, variable := range append(variables, flagVariables(c, opened)...) {
			name, value, _ := strings.Cut(variable, "=")
			fmt.Fprintf(&exports, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
		}
		_, err = os.Stdout.WriteString(exports.String())
		return err
	},
}
