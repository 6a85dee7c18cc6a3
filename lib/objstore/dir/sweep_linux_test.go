package dir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/blob/ref"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// Whichever step of an upload fails or is its last, each object is whole or absent, and the same command finishes.
func TestUploadSurvivesAFaultAtAnyStep(t *testing.T) {
	const upload = `exec bobr-ingest d.jsonl --input q --batch-cases 1`
	prepare := func(t *testing.T) *testkit.Shell {
		shell := testkit.NewShell(t, "bobr-ingest")
		shell.Env = append(shell.Env, "BOBR_HOME="+shell.Dir+"/home")
		shell.Run(`printf '{"q":"%s"}\n' a b c > d.jsonl`)
		return shell
	}
	sweep.Run(t, prepare, upload, func(t *testing.T, shell *testkit.Shell, result testkit.Result) {
		if result.Code == 0 {
			shell.Run(`bobr-ingest verify d`)
		}
		_ = filepath.WalkDir(shell.Dir+"/home/blobs", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return nil
			}
			// A key ends in its object's digest.
			if data, _ := os.ReadFile(path); string(data) != "probe-a" && !strings.Contains(entry.Name(), ref.Sum(data).String()) {
				t.Errorf("%s holds %q", path, data)
			}
			return nil
		})
		shell.Run(upload)
		if left := shell.Run(`bobr-ingest verify d >/dev/null; find home/blobs -path '*capability-probes*' -type f`); left != "" {
			t.Errorf("left %s", left)
		}
	})
}
