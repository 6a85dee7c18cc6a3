package s3_test

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"bobr/lib/blob/blobtest"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/faulty"
	"bobr/lib/objstore/s3"
	"bobr/lib/testkit"
)

// TestMain leaves no way to a real account or to instance metadata.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

func at(endpoint string) s3.Config {
	return blobtest.Config(testkit.Bucket{Endpoint: endpoint, Name: "bucket", AccessKey: "access", SecretKey: "secret"}, "")
}

func TestURLGivesBucketAndPrefix(t *testing.T) {
	paths := make(chan string, 1)
	settings := at(serve(t, func(_ http.ResponseWriter, r *http.Request) { paths <- r.URL.Path })).Settings
	for text, want := range map[string]string{
		"s3://bbb": "/bbb/k", "s3://bbb/": "/bbb/k", "s3://b.c/x/y/": "/b.c/x/y/k",
		"s3://": "", "b/x": "", "s3://aBc": "", "s3://key:secret@b": "", "s3://b//x": "", "s3://b/x?y": "",
	} {
		u, _ := url.Parse(text)
		store, err := s3.Open(u, settings)
		if (err != nil) != (want == "") {
			t.Errorf("%s: got %v", text, err)
		}
		if err == nil && (store.Delete(t.Context(), "k") != nil || <-paths != want) {
			t.Errorf("%s does not lead to %s", text, want)
		}
	}
}

func TestPutOverTLSIsAPlainSignedConditionalRequest(t *testing.T) {
	requests := make(chan *http.Request, 1)
	body := bytes.Repeat([]byte("x"), 3<<20)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if got, _ := io.ReadAll(r.Body); !bytes.Equal(got, body) {
			t.Errorf("the body has %d bytes", len(got))
		}
		requests <- r
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	config, opts := at(server.URL), objstore.PutOptions{IfAbsent: true, ContentType: "a/b", CacheControl: "no-cache"}

	_, err := s3.New(config).Put(t.Context(), "k", objstore.Bytes(body), opts)
	if fault.KindOf(err) != fault.Invalid || objstore.MayHaveApplied(err) || !strings.Contains(fault.HintOf(err), "CA bundle") {
		t.Errorf("unknown authority: %v", err)
	}

	config.CABundle = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(config.CABundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := s3.New(config).Put(t.Context(), "a b+%", objstore.Bytes(body), opts); err != nil {
		t.Fatal(err)
	}
	r := <-requests
	if r.URL.EscapedPath() != "/bucket/a%20b%2B%25" || r.ContentLength != int64(len(body)) || !strings.Contains(r.Header.Get("Authorization"), "if-none-match") {
		t.Errorf("got %s, %d bytes, %v", r.URL, r.ContentLength, r.Header)
	}
	for name, want := range map[string]string{
		"If-None-Match": "*", "Content-Type": "a/b", "Cache-Control": "no-cache", "Accept-Encoding": "identity",
		"Content-Encoding": "", "X-Amz-Trailer": "", "X-Amz-Checksum-Crc32": "", "Expect": "",
	} {
		if got := r.Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestRedirectIsNotFollowedAndCodesAreRead(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   fault.Kind
		hint   string
	}{
		{307, "TemporaryRedirect", fault.Invalid, "region"},
		{403, "RequestTimeTooSkewed", fault.Transient, "clock"},
		{403, "AccessDenied", fault.Unauthorized, "s3:ListBucket"},
		{400, "RequestTimeout", fault.Transient, ""},
		{400, "secret in a code", fault.Invalid, ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/bucket/k" {
				t.Errorf("followed to %s", r.URL)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>secret</Message></Error>", c.code)
		}))
		_, err := s3.New(at(server.URL)).Get(t.Context(), "k", objstore.GetOptions{})
		server.Close()
		if fault.KindOf(err) != c.want || !strings.Contains(fault.HintOf(err), c.hint) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %s: %v", c.code, fault.KindOf(err), err)
		}
	}
}

func TestStandardConfigurationIsReadOnFirstUseAndNeverRetries(t *testing.T) {
	var faults faulty.Injector
	bucket := blobtest.Proxy(t, blobtest.FakeS3(t), &faults)
	store := s3.New(s3.Config{Bucket: bucket.Name})
	t.Setenv("AWS_ENDPOINT_URL_S3", bucket.Endpoint)
	t.Setenv("AWS_MAX_ATTEMPTS", "5")
	if err := store.Delete(t.Context(), "k"); !errors.Is(err, fault.Unauthorized) || faults.Count("") != 0 {
		t.Errorf("without credentials: %v", err)
	}
	for _, variable := range bucket.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	faults.At(2, faulty.Fail)
	if err := store.Delete(t.Context(), "k"); err != nil {
		t.Error(err)
	}
	if err := store.Delete(t.Context(), "k"); !errors.Is(err, fault.Transient) || faults.Count("") != 2 {
		t.Errorf("%d requests: %v", faults.Count(""), err)
	}
}

func TestALoneQuoteInTheConfigurationIsAnError(t *testing.T) {
	store := chained(t)
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[default]\naws_access_key_id = a\naws_secret_access_key = b\nregion = '\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", file)
	if err := store.Delete(t.Context(), "k"); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "region") {
		t.Errorf("got %v", err)
	}
}

func TestWrongSecretIsUnauthorized(t *testing.T) {
	bucket := testkit.S3(t)
	bucket.SecretKey = "not-the-secret"
	store := s3.New(blobtest.Config(bucket, ""))
	_, err := store.Put(t.Context(), "k", objstore.Bytes("x"), objstore.PutOptions{})
	if fault.KindOf(err) != fault.Unauthorized || objstore.MayHaveApplied(err) {
		t.Errorf("got %v", err)
	}
	if created, err := store.EnsureBucket(t.Context()); created || !errors.Is(err, fault.Unauthorized) {
		t.Errorf("a refusal was taken for absence: %v", err)
	}
}

func TestLargeBodyGoesInPartsAndAFailureAbortsThem(t *testing.T) {
	var faults faulty.Injector
	config := blobtest.Config(blobtest.Proxy(t, testkit.S3(t), &faults), "pre")
	config.PartSize = 5 << 20
	store, opts := s3.New(config), objstore.PutOptions{IfAbsent: true, Checksum: true, ContentType: "a/b"}
	body := objstore.Bytes(bytes.Repeat([]byte("0123456"), 1<<20))

	faults.At(3, faulty.Fail)
	if _, err := store.Put(t.Context(), "big", body, opts); !errors.Is(err, fault.Transient) || faults.Count("DELETE") != 1 {
		t.Fatalf("got %v after %v", err, faults.Requests())
	}
	faults.Plan(nil)
	if _, err := store.Put(t.Context(), "big", body, opts); err != nil || faults.Count("PUT") != 2 {
		t.Fatalf("got %v after %v", err, faults.Requests())
	}
	object, err := store.Get(t.Context(), "big", objstore.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer object.Body.Close()
	if got, _ := io.ReadAll(object.Body); !bytes.Equal(got, body) || object.ContentType != "a/b" {
		t.Errorf("read %d bytes of type %q", len(got), object.ContentType)
	}
	if _, err := store.Put(t.Context(), "big", body[1:], opts); !errors.Is(err, fault.Conflict) {
		t.Errorf("second create: %v", err)
	}
}

func TestListCrossesPages(t *testing.T) {
	store := s3.New(blobtest.Config(blobtest.FakeS3(t), "pre"))
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1001 {
		puts.Go(func() error {
			_, err := store.Put(t.Context(), fmt.Sprint("f/", i), objstore.Bytes("x"), objstore.PutOptions{})
			return err
		})
	}
	if err := puts.Wait(); err != nil {
		t.Fatal(err)
	}
	keys := map[string]bool{}
	for entry, err := range store.List(t.Context(), "f/") {
		if err != nil {
			t.Fatal(err)
		}
		keys[entry.Key] = true
	}
	if len(keys) != 1001 || !keys["f/1000"] {
		t.Errorf("listed %d keys", len(keys))
	}
}

func TestBucketIsPrivateUntilNamedKeysAreOpened(t *testing.T) {
	bucket := testkit.AbsentBucket(t)
	store := s3.New(blobtest.Config(bucket, ""))
	for _, want := range []bool{true, false} {
		if created, err := store.EnsureBucket(t.Context()); err != nil || created != want {
			t.Fatalf("created %v, %v", created, err)
		}
	}
	wantStatus := func(key string, want int) {
		t.Helper()
		if _, err := store.Put(t.Context(), key, objstore.Bytes("x"), objstore.PutOptions{}); err != nil {
			t.Fatal(err)
		}
		resp, err := http.Get(bucket.Endpoint + "/" + bucket.Name + "/" + key)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("anonymous GET of %s: %d, want %d", key, resp.StatusCode, want)
		}
	}
	wantStatus("o/1", 403)
	if err := store.MakePublic(t.Context(), []string{"master", "o/*"}); err != nil {
		t.Fatal(err)
	}
	wantStatus("o/1", 200)
	wantStatus("ctl/lock", 403)
}
