// Command bobr-realize builds recipes and caches single commands in the build store.
package main

import "bobr/lib/tool"

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-realize",
		Summary: "build what is not in the store yet",
		Verbs:   []*tool.Verb{runVerb, execVerb, whyVerb},
	})
}
