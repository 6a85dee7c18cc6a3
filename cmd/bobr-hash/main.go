// Command bobr-hash prints the identities of files, trees, recipes and datasets.
package main

import "bobr/lib/tool"

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-hash",
		Summary: "print the identities of files, trees, recipes and datasets",
		Verbs: []*tool.Verb{
			objectVerb,
			tarVerb,
			bytesVerb,
			pinVerb,
			keysVerb,
			datasetVerb,
			casesVerb,
		},
	})
}
