// Command bobr-repo publishes parts of a build store as a signed repository, and looks after it.
package main

import "bobr/lib/tool"

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-repo",
		Summary: "publish build results as a signed repository, in a bucket or a directory",
		Verbs:   []*tool.Verb{statusVerb, keygenVerb, initVerb, prepareVerb, publishVerb, gcVerb},
	})
}
