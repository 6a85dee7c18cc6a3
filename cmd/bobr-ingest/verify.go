package main

import (
	"cmp"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/site"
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

func runVerify(call *tool.Call) error {
	s, err := site.Open(call, site.Reader)
	if err != nil {
		return err
	}
	defer s.Close()
	var damage failures
	err = eachUpload(call, s.Catalog, func(upload catalog.Upload) error {
		verdict, err := ingest.Verify(call.Ctx, s.Catalog, s.Storage, upload)
		if err != nil {
			return err
		}
		if !verdict.Verified {
			damage.note(call, verdict.Damage)
		}
		return call.Emit(verdict)
	})
	return cmp.Or(err, damage.latest)
}
