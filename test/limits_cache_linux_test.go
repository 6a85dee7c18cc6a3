package test_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/testkit"
)

func varints(numbers ...uint64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

// indexOf is a command's index, with one path set of those encoded facts.
func indexOf(facts []byte) []byte {
	return slices.Concat([]byte("bobr-command-paths-v1\n"), varints(0, uint64(len(facts))), facts, varints(0))
}

// resultOf is the start of a command's result, which claims a table of that size.
func resultOf(tableBytes int, table []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32([]byte("bobr-command-result-v1\n"), uint32(tableBytes)), table)
}

// A forged entry of the command cache is a miss, whatever it claims.
func TestAForgedEntryIsAMissUnderAMemoryCap(t *testing.T) {
	const stdout, vast = 6, 1 << 36
	const longPaths = 1 << 20 // each but the first is given as the start of the one before
	gigabytes := slices.Concat(varints(longPaths, 0, '-', 0, 4000), make([]byte, 4000), slices.Repeat(varints(0, '-', 4000, 0), longPaths-1))
	vastStdout := varints(1, stdout, 0, 0, 0, vast)
	for name, c := range map[string]struct {
		area    string // of the key that leads to it
		start   []byte
		padding int // bytes of zeros
		memory  string
	}{
		"a vast index":            {"builds", indexOf(varints(0)), vast, usualCap},
		"a vast number of facts":  {"builds", indexOf(varints(vast)), 0, usualCap},
		"a vast path":             {"builds", indexOf(varints(1, 0, '-', 0, vast)), 0, usualCap},
		"gigabytes of paths":      {"builds", indexOf(gigabytes), 0, documentCap},
		"a vast table":            {"reuses", resultOf(1<<31-1, nil), vast, usualCap},
		"a vast number of files":  {"reuses", resultOf(len(varints(vast)), varints(vast)), 0, usualCap},
		"a vast amount of stdout": {"reuses", resultOf(len(vastStdout), vastStdout), vast, usualCap},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := testkit.NewShell(t, "bobr-cache")
			repotest.Must(t, os.WriteFile(sh.Dir+"/forged", c.start, 0o644))
			r := tryCapped(sh, c.memory, fmt.Sprintf(`bobr-cache echo ran
				truncate -s +%d forged; mv forged "$BOBR_HOME/store/objects/%x"; ln -sfn ../objects/%[2]x "$BOBR_HOME"/store/%[3]s/*
				bobr-cache echo ran; bobr-cache stats --field misses`, c.padding, sha256.Sum256(c.start), c.area))
			if r != (testkit.Result{Stdout: "ran\nran\n2\n"}) {
				t.Errorf("exit %d, stdout %.200q, stderr %.600s", r.Code, r.Stdout, r.Stderr)
			}
		})
	}
}

// A bundle is only a short cut, so after a forged one its members come singly.
func TestAForgedBundleIsPassedOverUnderAMemoryCap(t *testing.T) {
	const build = `bobr-cache all sh -c 'for i in 1 2 3; do bobr-cache --env LANG echo $i; done'`
	vastMember := binary.BigEndian.AppendUint64(append([]byte("bobr-cache-bundle-v1\n"), make([]byte, 32)...), 1<<60)
	for name, c := range map[string]struct {
		envelope []byte
		message  string
	}{
		"a large bundle": {repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: 4000 << 17}, repotest.Zeros(4000)), "not a bundle"},
		"a vast member":  {repotest.Envelope(repoformat.Header{}, vastMember), "not a bundle"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := testkit.NewShell(t, "bobr-cache", "bobr-import", "bobr-repo")
			repotest.Must(t, os.WriteFile(sh.Dir+"/forged", c.envelope, 0o644))
			sh.Run(`BOBR_STORE=$PWD/ci ` + build + `; rm -r ci/cache-notes # so that the bundle is all that the push adds
				bobr-repo keygen k; bobr-repo init --repository repo; bobr-push.sh --store ci --repository repo --signing-key k --built
				for name in $(ls repo/o); do test -e ci/objects/$name || mv -f forged repo/o/$name; done
				echo "[{name: ci, capability: both, backend: {kind: remote, master_url: 'file://$PWD/repo/master', trusted_keys: [k.pub]}}]" > providers.yaml`)
			r := tryCapped(sh, usualCap, "BOBR_PROVIDERS=providers.yaml "+build+"; bobr-cache stats --field remote_hits")
			if r.Code != 0 || r.Stdout != "1\n2\n3\n3\n" || !strings.Contains(r.Stderr, c.message) {
				t.Errorf("exit %d, stdout %.200q, stderr %.600s", r.Code, r.Stdout, r.Stderr)
			}
		})
	}
}
