package cache

import (
	"context"
	"errors"
	"os"
	"testing"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/trace"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// keepVariable makes the test binary store a run of "cp in out" in place of testing. The
// sweep holds calls as the tracer does, and a process has one listener, so the record is made up.
const keepVariable = "BOBR_TEST_KEEP"

func TestMain(m *testing.M) {
	if os.Getenv(keepVariable) == "" {
		os.Exit(m.Run())
	}
	if err := keepCopy(); err != nil {
		panic(err)
	}
}

func keepCopy() error {
	c, err := Open("")
	if err != nil {
		return err
	}
	j, err := c.newJob(context.Background(), Command{Args: []string{"cp", "in", "out"}, Env: []string{"PATH=/usr/bin:/bin"}})
	if err != nil {
		return err
	}
	if obstacle := j.prepare(); obstacle != nil {
		return obstacle
	}
	in, inErr := disk.At("in").Stat()
	out, outErr := disk.At("out").Stat()
	r := &run{job: j, record: &trace.Record{
		Inputs:  []*trace.Input{{Path: "in", Uses: trace.Read, Entry: &trace.Entry{Real: j.absolute("in"), Stat: in}}},
		Changes: []*trace.Change{{Path: "out", Entry: &trace.Entry{Real: j.absolute("out")}, After: out, CreateMode: 0o666}},
	}}
	_, added := r.keep()
	outcome := r.outcome()
	j.account(&outcome, r.record, added)
	return errors.Join(inErr, outErr)
}

// Whichever step of storing fails or is its last, the store verifies, and holds the right result or none.
func TestStoringSurvivesAFaultAtAnyStep(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	keep := "env " + keepVariable + "=1 '" + self + "'"
	const run = `rm out; env -i PATH=/usr/bin:/bin BOBR_HOME="$BOBR_HOME" "$(command -v bobr-cache)" cp in out; cmp in out; `
	prepare := func(t *testing.T) *testkit.Shell {
		sh := testkit.NewShell(t, "bobr-cache", "bobr-store")
		sh.Run("echo old > in; cp in out; " + keep + "; seq 99999 > in; cp in out")
		return sh
	}
	if hits := prepare(t).Run(keep + "; " + run + "bobr-cache stats --field hits"); hits != "1" {
		t.Fatalf("the made-up run gave %s hits", hits)
	}
	sweep.Run(t, prepare, "exec "+keep, func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
		if broken.Code > 0 {
			t.Errorf("a fault in the cache failed the command: %+v", broken)
		}
		sh.Run("bobr-store verify; " + run + run + `bobr-store verify; test "$(bobr-cache stats --field hits)" -ge 1`)
	})
}
