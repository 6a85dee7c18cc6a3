package source

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
	"bobr/lib/parallel"
	"bobr/lib/testkit"
)

// image is the layout vector, pushed to a registry as team/app.
type image struct {
	Manifest string
	Blobs    []string
	Files    map[string]string
	Hash     object.Hash

	registry http.Handler
}

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

func pushImage(t *testing.T) *image {
	data, err := os.ReadFile("testdata/oci_layout.json")
	check(t, err)
	var vectors struct{ Cases []*image }
	check(t, json.Unmarshal(data, &vectors))
	img := vectors.Cases[0]
	img.registry = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	for _, blob := range img.Blobs {
		img.push(t, http.MethodPost, "blobs/uploads/?digest=", "", blob)
	}
	img.push(t, http.MethodPut, "manifests/", types.DockerManifestSchema2, img.Manifest)
	return img
}

func (img *image) push(t *testing.T, method, path string, mediaType types.MediaType, content string) (digest string) {
	r := httptest.NewRequest(method, "/v2/team/app/"+path+digestOf(content), strings.NewReader(content))
	r.Header.Set("Content-Type", string(mediaType))
	w := httptest.NewRecorder()
	img.registry.ServeHTTP(w, r)
	if w.Code != http.StatusCreated {
		t.Fatalf("push: %d %s", w.Code, w.Body)
	}
	return digestOf(content)
}

func (img *image) at(url string) *recipe.OCIOrigin {
	name := strings.TrimPrefix(url, "http://") + "/team/app:ignored@sha256:ignored"
	return &recipe.OCIOrigin{Image: name, Digest: digestOf(img.Manifest), OS: "linux", Architecture: "arm64"}
}

func (b *bench) wantImage(origin *recipe.OCIOrigin, img *image) {
	b.t.Helper()
	staged, err := b.fetch(origin)
	check(b.t, err)
	for name, want := range img.Files {
		if got, err := os.ReadFile(filepath.Join(staged, name)); string(got) != want {
			b.t.Errorf("%s is %q (%v)", name, got, err)
		}
	}
	if got, err := ondisk.HashPath(b.ctx, staged, ondisk.Options{}); got.Hash != img.Hash {
		b.t.Errorf("the layout hashes to %v (%v), want %v", got.Hash, err, img.Hash)
	}
}

func TestPullGivesOneLayoutDirectlyAndThroughAnIndex(t *testing.T) {
	img, b := pushImage(t), newBench(t, parallel.Limits{})
	url, _ := serve(t, img.registry)
	origin := img.at(url)
	b.wantImage(origin, img)

	other := img.push(t, http.MethodPut, "manifests/", types.OCIManifestSchema1, `{"schemaVersion":2}`)
	origin.Digest = img.push(t, http.MethodPut, "manifests/", types.OCIImageIndex, fmt.Sprintf(`{"manifests":[
		{"digest":%[1]q}, {"digest":%[1]q,"platform":{"os":"linux","architecture":"amd64"}},
		{"digest":%[2]q,"platform":{"os":"linux","architecture":"arm64","variant":"v8"}},
		{"digest":%[1]q,"platform":{"os":"linux","architecture":"arm64"}}]}`, other, origin.Digest))
	b.wantImage(origin, img)
	origin.Digest = img.push(t, http.MethodPut, "manifests/", types.OCIImageIndex,
		fmt.Sprintf(`{"manifests":[{"mediaType":%q,"digest":%q}]}`, types.OCIImageIndex, origin.Digest))
	b.wantImage(origin, img)
	origin.Architecture = "amd64"
	b.wantFailure(origin, fault.Build, "not the manifest of")
	origin.Architecture = "riscv64"
	b.wantFailure(origin, fault.Build, "no platform linux/riscv64", "linux/amd64")
}

func TestPullSurvivesOutagesAndKeepsWholeBlobs(t *testing.T) {
	img, b := pushImage(t), newBench(t, parallel.Limits{})
	url, faults := serve(t, img.registry)
	// Manifest; manifest, layer; manifest, layer, config; manifest, config.
	faults.Sequence(faulty.Throttle, faulty.None, faulty.CutBody, faulty.None, faulty.None, faulty.Fail)
	b.wantImage(img.at(url), img)
	if faults.Count("") != 8 {
		t.Errorf("requests: %v", faults.Requests())
	}

	impatient(t)
	faults.Always(faulty.Stall)
	b.wantFailure(img.at(url), fault.Transient, "no data for")
}

func TestWrongBytesFromARegistryAreRefused(t *testing.T) {
	img, b := pushImage(t), newBench(t, parallel.Limits{})
	url, faults := serve(t, img.registry)
	for request := 1; request <= 3; request++ {
		for _, f := range []faulty.Fault{faulty.AlterBody, faulty.ShortBody, faulty.LongBody} {
			faults.At(request, f)
			b.wantFailure(img.at(url), fault.Build, "have the digest")
		}
	}
	faults.Plan(nil)
	origin := img.at(url)
	origin.Digest = digestOf("never pushed")
	b.wantFailure(origin, fault.Build, "HTTP 404", origin.Digest)
	for _, digest := range []string{"sha256:../../outside", "sha512:" + strings.Repeat("0", 128)} {
		origin.Digest = img.push(t, http.MethodPut, "manifests/", types.OCIManifestSchema1, fmt.Sprintf(`{"config":{"digest":%q}}`, digest))
		b.wantFailure(origin, fault.Build)
	}
	b.wantFailure(img.at(testkit.Down(t)), fault.Transient, "refused")
	b.wantFailure(img.at("me:s3cret/UPPER case"), fault.Build, "not of the form")
}

func TestAnonymousTokenIsRenewedAndStaysWithTheRegistry(t *testing.T) {
	img, b := pushImage(t), newBench(t, parallel.Limits{})
	cdn, fromCDN := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another server")
		}
		img.registry.ServeHTTP(w, r)
	}))
	var serial atomic.Int64 // a token is good for one request
	url, faults := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.RequestURI() == "/auth/token?scope=repository%3Ateam%2Fapp%3Apull&service=test":
			fmt.Fprintf(w, `{"access_token":"s3cret%d"}`, serial.Load())
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer s3cret", serial.Load()):
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/auth/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			serial.Add(1)
			http.Redirect(w, r, cdn+r.URL.Path, http.StatusTemporaryRedirect)
		}
	}))
	faults.At(2, faulty.Throttle) // the first request for a token
	b.wantImage(img.at(url), img)
	if log := b.events(); fromCDN.Count("") != 3 || strings.Contains(log, "s3cret") {
		t.Errorf("%d redirects; log:\n%s", fromCDN.Count(""), log)
	}

	b = newBench(t, parallel.Limits{})
	faults.At(2, faulty.Status(403))
	b.wantFailure(img.at(url), fault.Build, "asking for a token: HTTP 403")
	faults.Always(faulty.Status(401))
	b.wantFailure(img.at(url), fault.Build, "asks for a login")
}

func TestOnlyLoopbackIsPlainHTTP(t *testing.T) {
	for image, want := range map[string]string{
		"busybox":                     "https://index.docker.io/v2/library/busybox",
		"team/app:1":                  "https://index.docker.io/v2/team/app",
		"localhost/app":               "http://localhost/v2/app",
		"localhost:5000/app":          "http://localhost:5000/v2/app",
		"127.0.0.2:5000/app":          "http://127.0.0.2:5000/v2/app",
		"[::1]:5000/app":              "http://[::1]:5000/v2/app",
		"localhost.example.com/app":   "https://localhost.example.com/v2/app",
		"127.0.0.1.example.com/a/b:c": "https://127.0.0.1.example.com/v2/a/b",
		"10.0.0.1:5000/app":           "https://10.0.0.1:5000/v2/app",
	} {
		r, err := openRepository(image) // parses only
		if err != nil || r.base.String() != want {
			t.Errorf("%s: got %+v (%v)", image, r, err)
		}
	}
}
