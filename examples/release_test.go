package examples

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// A release must need nothing from the source tree, and no privilege.
func TestAnUnpackedReleaseRunsBothJobs(t *testing.T) {
	user := testkit.Nobody(t)
	release := testkit.TempDir(t)
	maker := &testkit.Shell{T: t, Dir: release, Env: append(os.Environ(), "PATH="+testkit.Bin(t)+":"+os.Getenv("PATH"))}
	// Unlike make dist, this keeps the build flags of bin/, so that nothing is compiled again.
	maker.Run(`(cd "$1" && scripts/dev/dist.sh "$OLDPWD" "$2" -- env CGO_ENABLED=0 go build)
		sha256sum -c SHA256SUMS
		tar -xzf bobr-*.tar.gz --strip-components 1`, testkit.Root(t), runtime.GOOS+"-"+runtime.GOARCH)

	sh := user.NewShell(t, "bobr-hash")
	sh.Env = append(sh.Env, "PATH="+release+"/bin:/usr/bin:/bin")
	status := sh.Run(`cp -R "$1/share/bobr/examples/dataset-recipe/." .
		for part in share/bobr/scripts/bobr.mk share/man/man1/bobr-store.1 share/bash-completion/completions/bobr-repo share/bobr/docs/runs.md; do
			test -s "$1/$part"
		done
		bobr-build.sh | bobr-store checkout --to out > /dev/null
		bobr-eval.sh out/capitals.jsonl --input question --field status -- awk -F '"' '{ print "{\"case_id\":\"" $8 "\",\"value\":1}" }'`, release)
	if strings.TrimSpace(status) != "completed" {
		t.Errorf("the run is %q, want completed", status)
	}
}
