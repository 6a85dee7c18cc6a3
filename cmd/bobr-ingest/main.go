// Command bobr-ingest publishes evaluation datasets and reads them back, verified.
package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/tool"
)

func main() {
	site.KeepHeapTight()
	tool.Main(&tool.Program{
		Name:    "bobr-ingest",
		Summary: "publish evaluation datasets, and read them back verified",
		Verbs: []*tool.Verb{
			uploadVerb, convertVerb, checkVerb, catVerb, sampleVerb, diffVerb,
			listVerb, statusVerb, verifyVerb, nameVerb, deleteVerb,
			resumeVerb, abortVerb, expireVerb, cleanupVerb,
		},
	})
}
