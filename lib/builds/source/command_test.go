package source

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/testkit"
)

const realize = `bobr-hash pin bobr.yaml | bobr-realize`

var unknownHash = strings.Repeat("0", 64)

var programs = []string{"bobr-hash", "bobr-realize", "bobr-store"}

func newShell(t *testing.T) *testkit.Shell { return testkit.NewShell(t, programs...) }

// writeRecipe declares the Source "src", and the nodes in more; the goal is "goal".
func writeRecipe(shell *testkit.Shell, goal, hash, origin, more string) {
	text := fmt.Sprintf("goals: [%s]\nnodes:\n  src: {tag: Source, object_hash: %q, origin: %s}\n  %s\n", goal, hash, origin, more)
	check(shell.T, os.WriteFile(filepath.Join(shell.Dir, "bobr.yaml"), []byte(text), 0o644))
}

// learnHash does what a user does with a new download.
func learnHash(shell *testkit.Shell, origin string) string {
	shell.T.Helper()
	writeRecipe(shell, "src", unknownHash, origin, "")
	result := shell.Try(realize)
	match := regexp.MustCompile(`gave (\w{64}), not the declared ` + unknownHash).FindStringSubmatch(result.Stderr)
	if result.Code != 1 || match == nil {
		shell.T.Fatalf("%+v", result)
	}
	return match[1]
}

func TestCorrectingTheHashNeedsNoSecondDownload(t *testing.T) {
	url, faults := serve(t, body(at.Gzip(t, at.Tar(t, at.File("pkg/a", "1")))))
	shell, origin := newShell(t), fmt.Sprintf(`{tag: Http, url: [%q, %q], unpack: true}`, testkit.Down(t), url+"?s3cret")
	writeRecipe(shell, "src", learnHash(shell, origin), origin, "")
	shell.Run(realize + ` | bobr-store checkout --to out; ! grep -r s3cret "$BOBR_HOME"`)
	if got := at.Describe(t, shell.Dir+"/out"); got != "a=1" || faults.Count("") != 1 {
		t.Errorf("got %s after %v", got, faults.Requests())
	}
}

func TestHostileOrTruncatedDownloadPublishesNothing(t *testing.T) {
	outside := t.TempDir()
	whole := at.Gzip(t, at.Tar(t, at.File("a", "marker"), at.Symlink("l", outside), at.File("l/x", "marker")))
	for message, data := range map[string][]byte{`member "l/x"`: whole, "truncated": whole[:60]} {
		url, _ := serve(t, body(data))
		shell := newShell(t)
		writeRecipe(shell, "src", unknownHash, fmt.Sprintf(`{tag: Http, url: %q, unpack: true}`, url), "")
		if result := shell.Try(realize); result.Code != 1 || !strings.Contains(result.Stderr, message) {
			t.Errorf("%+v", result)
		}
		if left := shell.Run(`bobr-store ls; ! grep -rl marker "$BOBR_HOME"`); left != "" || at.Describe(t, outside) != "" {
			t.Errorf("left %s", left)
		}
	}
}

func TestImageGivesOneTreeToAnyUser(t *testing.T) {
	img := pushImage(t)
	layer := string(at.Gzip(t, at.Tar(t, at.Dir("home/u").With(1000, 1000, 0o700), at.File("home/u/f", "text").With(1000, 1000, 0o600))))
	digest := img.push(t, http.MethodPut, "manifests/", types.OCIManifestSchema1, fmt.Sprintf(
		`{"config":{"digest":%q,"size":%d},"layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
		digestOf(img.Blobs[0]), len(img.Blobs[0]), types.OCILayer, img.push(t, http.MethodPost, "blobs/uploads/?digest=", "", layer), len(layer)))
	url, _ := serve(t, img.registry)
	origin := fmt.Sprintf(`{tag: OciRegistry, image: %q, digest: %q, platform: {os: linux, architecture: amd64}}`, img.at(url).Image, digest)
	hash := learnHash(newShell(t), origin)

	var trees []string
	for _, shell := range []*testkit.Shell{newShell(t), testkit.Unprivileged(t).NewShell(t, programs...)} {
		writeRecipe(shell, "root", hash, origin, "root: {tag: OciExtract, inputs: {image: src}}")
		trees = append(trees, shell.Run(realize+` --field object_hash; bobr-store cat root/home/u/f`))
	}
	if trees[0] != trees[1] || !strings.HasSuffix(trees[0], "text") {
		t.Errorf("got %q", trees)
	}
}

func TestTheHashOfAnArchiveOrImageIsNotTakenForTampering(t *testing.T) {
	tarball, img := at.Tar(t, at.File("pkg/a", "1")), pushImage(t)
	url, _ := serve(t, body(tarball))
	registry, _ := serve(t, img.registry)
	image := img.at(registry)
	for _, c := range []struct{ origin, digest string }{
		{fmt.Sprintf(`{tag: Http, url: %q, unpack: true}`, url), digestOf(string(tarball))},
		{`{tag: Path, path: pkg.tar, unpack: true}`, digestOf(string(tarball))},
		{fmt.Sprintf(`{tag: OciRegistry, image: %q, digest: %q, platform: {os: linux, architecture: arm64}}`, image.Image, image.Digest), image.Digest},
	} {
		shell := newShell(t)
		check(t, os.WriteFile(shell.Dir+"/pkg.tar", tarball, 0o644))
		writeRecipe(shell, "src", strings.TrimPrefix(c.digest, "sha256:"), c.origin, "")
		result := shell.Try(realize)
		match := regexp.MustCompile(`which is intact; .*object_hash is the hash of .*: (\w{64})`).FindStringSubmatch(result.Stderr)
		if result.Code != 1 || match == nil {
			t.Fatalf("%s: %+v", c.origin, result)
		}
		writeRecipe(shell, "src", match[1], c.origin, "")
		shell.Run(realize)
	}
}
