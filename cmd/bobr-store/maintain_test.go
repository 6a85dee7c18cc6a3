package main

import (
	"encoding/json"
	"testing"
)

type maintenance struct {
	OK                         bool
	Verify, GC, Uploads, Plans *struct {
		Code  int `json:"exit_code"`
		Lines []json.RawMessage
	}
}

func TestTheMaintenanceScriptTellsTheTruth(t *testing.T) {
	sh := newShell(t, "bobr-ingest", "bobr-runplan")
	run := func(options string, code int) maintenance {
		t.Helper()
		r := expectFailure(sh, "bobr-maintain.sh "+options, code, "")
		got := decode[maintenance](t, r.Stdout)
		if got.OK != (code == 0) {
			t.Errorf("%s: exit %d, but %s", options, code, r.Stdout)
		}
		return got
	}
	if got := run("", 0); got.Uploads == nil || got.Plans == nil {
		t.Errorf("on a fresh home: %+v", got)
	}

	sh.Run(`for n in a b c; do echo $n > $n; bobr-store add $n --name $n; done
		echo damage | tee store/object-refs/a store/object-refs/b; rm store/kept/*; bobr-store keep c`)
	if got := run("", 1); got.Verify.Code != 1 || len(got.Verify.Lines) != 2 || got.GC.Code != 0 || got.Plans.Code != 0 {
		t.Errorf("on a damaged store: %+v", got)
	}
	expectFailure(sh, "bobr-maintain.sh --repair --max-size lots", 2, "not a size")
	if got := run("--repair --only builds", 0); len(got.Verify.Lines) != 2 || got.Uploads != nil {
		t.Errorf("repairing: %+v", got)
	}
	if got := run("--max-size=1 --min-age 0", 1); got.Verify.Code != 0 || got.GC.Code != 1 {
		t.Errorf("with a size that cannot be met: %+v", got)
	}
}
