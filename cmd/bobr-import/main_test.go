package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

var programs = []string{"bobr-import", "bobr-repo", "bobr-store"}

func TestScripts(t *testing.T) { testkit.Scripts(t, testscript.Params{}, programs...) }

func TestTheSampleImportsOverEveryScheme(t *testing.T) {
	if _, _, err := idmap.ToDisk(1000, 100); err != nil {
		t.Skipf("the sample has files of several owners: %v", err)
	}
	sample, want := repotest.Sample(t)
	plain := httptest.NewServer(http.FileServer(http.Dir(sample.Dir)))
	defer plain.Close()
	resigned, _ := repotest.Sample(t)
	secure := resigned.ServeSigned()
	for _, from := range [][]string{
		{sample.Dir}, {sample.URL().String()}, {plain.URL + "/master", "--allow-http"}, {secure.Master.String(), "--ca-bundle", secure.CABundle},
	} {
		sh := testkit.NewShell(t, programs...)
		var got []object.Hash
		for line := range strings.Lines(sh.Run(`bobr-import --all --mappings --from "$@"`, append(from, "--trusted-key", repotest.KeyFile(t))...)) {
			var result provider.Imported
			repotest.Must(t, json.Unmarshal([]byte(line), &result))
			got = append(got, result.Hash)
		}
		for name, value := range want.Objects {
			if hash := object.Hash(value.Hash); slices.Contains(got, hash) == slices.Contains(want.Unavailable, hash) {
				t.Errorf("%s: %s", from[0], name)
			}
		}
		for key, candidates := range want.BuildCandidates {
			target := sh.Try(`readlink "$BOBR_HOME/store/builds/$1"`, key.String()).Stdout
			if len(candidates) == 0 && target != "" || len(candidates) > 0 && target != "../objects/"+candidates[0].String()+"\n" {
				t.Errorf("%s: %s maps to %q", from[0], key, target)
			}
		}
		sh.Run("bobr-store verify")
	}
}

func TestAnUnprivilegedUserImportsAndPublishesOtherOwners(t *testing.T) {
	sample, want := repotest.Sample(t)
	tree := want.Objects["fs-tree-manifest"].Hash.String()
	const fetch = `bobr-import --from "$1" --trusted-key "$1/public-key.pem" "$2"`
	testkit.Unprivileged(t).NewShell(t, programs...).Run(fetch+`
		bobr-repo keygen key && bobr-repo init --repository repo
		bobr-push.sh --repository repo --signing-key key "$2"
		bobr-import --store second --from repo --trusted-key key.pub "$2"
		bobr-import --store third --from second --transfer hardlink "$2"
		bobr-store verify --store third`, sample.Dir, tree)

	if r := testkit.Nobody(t).NewShell(t, programs...).Try(fetch, sample.Dir, tree); r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, "error[unsupported]") {
		t.Errorf("without a range of ids: %+v", r)
	}
}

func TestAnImportBrokenAtAnyStepLeavesASoundStore(t *testing.T) {
	source := testkit.NewShell(t, programs...)
	source.Run(`
		bobr-store add --store store --fs-tree "$1" && bobr-store add --store store "$1"
		bobr-repo keygen key && bobr-repo init --repository repo
		bobr-push.sh --store store --repository repo --signing-key key --all`, repotest.WriteFiles(t, repotest.Files(20)))
	for name, from := range map[string]string{
		"hardlink": "/store --transfer hardlink", "copy": "/store", "repository": "/repo --trusted-key " + source.Dir + "/key.pub",
	} {
		t.Run(name, func(t *testing.T) { sweepImport(t, source.Dir+from, "already_present\nalready_present") })
	}
}

// sweepImport breaks an import of everything, and wants those outcomes from a repeat of one that succeeded.
func sweepImport(t *testing.T, from, repeated string) {
	command := "bobr-import --store store --all --mappings --from " + from
	prepare := func(t *testing.T) *testkit.Shell {
		sh := testkit.NewShell(t, programs...)
		sh.Run("echo x >x && bobr-store add --store store x")
		return sh
	}
	sweep.Run(t, prepare, "exec "+command, func(t *testing.T, sh *testkit.Shell, r testkit.Result) {
		sh.Run("bobr-store verify --store store")
		if again := sh.Run(command + " --field outcome"); r.Code == 0 && again != repeated {
			t.Errorf("it reported success, but then: %s", again)
		}
		sh.Run("bobr-store verify --store store")
	})
}
