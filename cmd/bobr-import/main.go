// Command bobr-import brings verified objects from another store or a signed repository into the store.
package main

import "bobr/lib/tool"

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-import",
		Summary: "import verified objects from another store or a signed repository",
		Verbs:   []*tool.Verb{objectsVerb, serveVerb},
	})
}
