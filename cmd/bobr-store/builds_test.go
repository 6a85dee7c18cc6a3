package main

import (
	"testing"

	"bobr/lib/builds/runlog"
	"bobr/lib/builds/upkeep"
)

// realize defines "realize NODE", for two files of 1000 bytes and a bundle of links to both.
const realize = `cat > bobr.yaml <<END
goals: [both]
nodes:
  a: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: "$(printf %1000s a)", executable: false}]}}}
  b: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: "$(printf %1000s b)", executable: false}]}}}
  both: {tag: Bundle, inputs: {a: a, b: b}}
END
realize() { bobr-hash pin bobr.yaml --goal $1 | bobr-realize --quiet --field outcome; }
`

func TestACacheHitCountsAsAUse(t *testing.T) { // S6
	expect(newShell(t, "bobr-realize"), realize+`realize a; touch -t 201901010000 store/object-records/*
		realize b; touch -t 202001010000 store/object-records/$(bobr-store show b --field object_hash).json
		realize a
		rm -r store/logs store/explain
		bobr-store gc --max-size $(($(bobr-store du --field disk_bytes) - 1)) --min-age 0 --field objects
		realize a; realize b`, "built\nbuilt\nexact\n1\nexact\nbuilt")
}

func TestInodesSharedBetweenObjectsCountOnce(t *testing.T) { // S7
	sh := newShell(t, "bobr-realize")
	expect(sh, realize+"realize both; bobr-store du --field bytes; rm store/object-refs/a", "built\n2000")
	for _, step := range []struct {
		flags          string
		objects, bytes int
	}{{"", 1, 0}, {"--max-size 0", 2, 2000}} {
		for _, dry := range []string{" --dry-run", ""} {
			got := decode[upkeep.Collection](t, sh.Run("bobr-store gc --min-age 0 "+step.flags+dry))
			if got.Objects != step.objects || got.Bytes != int64(step.bytes) {
				t.Errorf("gc %s%s: got %+v", step.flags, dry, got)
			}
		}
	}
}

func TestRunsAreSummarised(t *testing.T) {
	sh := newShell(t, "bobr-realize")
	sh.Run(realize + "realize a; realize both")
	got := decode[runlog.Summary](t, sh.Run("bobr-store runs --last 1"))
	if got.Outcome != "success" || got.Built != 2 || got.CacheHits != 1 || len(got.Slowest) != 2 {
		t.Errorf("got %+v", got)
	}
	// A run that died never wrote its last event.
	expect(sh, "log=store/logs/"+got.RunID+`/events.jsonl; grep -v run-finished $log > cut; cp cut $log
		bobr-store runs --field outcome`, "success\ninterrupted")
}
