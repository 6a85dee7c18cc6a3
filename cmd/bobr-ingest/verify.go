package main

import (
	"cmp"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var verifyVerb = &tool.Verb{
	Name:    "verify",
	Args:    "[DATASET...]",
	Summary: "read a dataset back whole, and recompute its identities",
	Description: `The exit code is 1 if an object is lost or altered, and the line names it. ` +
		`The dataset is then marked as damaged, so that uploading its file again makes a new copy.`,
	Examples: []string{"bobr-ingest verify gsm8k", "bobr-ingest list | bobr-ingest verify"},
	Flags:    site.Flags(),
	Chains:   true,
	Run:      runVerify,
}

// runVerify goes on past a damaged dataset. The last one is the error, and the others are warnings.
func runVerify(call *tool.Call) error {
	var damage error
	err := eachUpload(call, site.Reading, func(s *site.Site, upload catalog.Upload) error {
		verdict, err := ingest.Verify(call.Ctx, s.Catalog, s.Storage, upload)
		if err != nil {
			return err
		}
		if damage != nil && !verdict.Verified {
			observe.Warnf(call.Ctx, "%v", damage)
		}
		damage = cmp.Or(verdict.Damage, damage)
		return call.Emit(verdict)
	})
	return cmp.Or(err, damage)
}
