// Command bobr-runplan plans evaluation runs, works them on any number of machines, and reports on them.
package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/tool"
)

func main() {
	site.KeepHeapTight()
	tool.Main(&tool.Program{
		Name:    "bobr-runplan",
		Summary: "plan an evaluation run, work it on any number of machines, and report on it",
		Verbs: []*tool.Verb{
			createVerb, workVerb, fingerprintVerb, reportVerb, resultsVerb, compareVerb,
			listVerb, statusVerb, chunksVerb, activateVerb, cancelVerb, cleanupVerb,
			exportVerb, importVerb, deleteVerb,
			claimVerb, casesVerb, heartbeatVerb, settleVerb, releaseVerb,
		},
	})
}
