package test_test

import (
	"testing"

	"bobr/lib/testkit"
)

// A stored copy does not keep its original's mode, so only the home keeps other users out.
func TestWhicheverCommandMakesTheHomeMakesItPrivate(t *testing.T) {
	for name, first := range map[string]string{
		"store":   "bobr-store add cases.jsonl",
		"hashes":  `echo "{goals: [a], nodes: {a: {tag: Source, origin: {tag: Path, path: '` + testkit.Root(t) + `/lib/fault'}}}}" > bobr.yaml; bobr-hash pin bobr.yaml`,
		"blobs":   "bobr-ingest cases.jsonl --input q --catalog elsewhere.db",
		"catalog": `printf 'provider = "dir"\nalias = "a"\npath = "elsewhere"\n' > owner.toml; bobr-ingest cases.jsonl --input q --storage owner.toml`,
	} {
		t.Run(name, func(t *testing.T) {
			sh := testkit.NewShell(t, "bobr-store", "bobr-hash", "bobr-ingest")
			sh.Run(`umask 022; unset BOBR_HOME; HOME=$PWD; echo '{"q":1}' > cases.jsonl; ` + first)
			expect(sh, "ls -ld .local/share/bobr | cut -c 1-10", "drwx------")
		})
	}
}
