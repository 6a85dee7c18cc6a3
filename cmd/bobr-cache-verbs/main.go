// Command bobr-cache-verbs is the part of bobr-cache that has flags, help and the verbs that report. Users do not run it by name.
package main

import (
	"bobr/cmd/internal/cachecli"
	"bobr/lib/builds/cache"
	"bobr/lib/tool"
)

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-cache",
		Summary: "cache any build or command, by the files that it is seen to use",
		Verbs:   []*tool.Verb{runVerb, allVerb, envVerb, statsVerb, gocacheprogVerb}, // cachecli.Verbs names them too
	})
}

func open(c *tool.Call) (*cache.Cache, error) {
	return cachecli.Open(c.String(tool.StoreFlag.Name), c.ProvidersPath())
}

// exit ends a verb with the code of its command.
func exit(code int) error {
	if code == 0 {
		return nil
	}
	return tool.Exit(code)
}
