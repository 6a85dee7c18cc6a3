package s3_test

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/s3"
	"bobr/lib/testkit"
)

// The servers here answer as AWS documents, in ways that no server of the tests does.

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// chained returns a store that takes its credentials from the AWS configuration.
// Its server says that the access key "old" has expired.
func chained(t *testing.T) *s3.Store {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "Credential=old/") {
			refuse(w, http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
		}
	})
	return s3.New(s3.Config{Bucket: "bucket", Settings: objstore.Settings{Endpoint: endpoint}})
}

// wantDelete makes a request. Its error must be of that kind ("" for none), hold words, and hold no secret.
func wantDelete(t *testing.T, store *s3.Store, kind fault.Kind, words string) {
	t.Helper()
	err := store.Delete(t.Context(), "k")
	text := fmt.Sprintf("%+v: %s", err, fault.HintOf(err))
	if (err == nil) != (kind == "") || err != nil && (fault.KindOf(err) != kind || objstore.MayHaveApplied(err)) {
		t.Errorf("got %s (%s), want %q", text, fault.KindOf(err), kind)
	}
	if !strings.Contains(text, words) || strings.Contains(text, "s3cret") {
		t.Errorf("got %s, want the words %q and no secret", text, words)
	}
}

func credentialsJSON(accessKey string, life time.Duration) string {
	return fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":"s3cret","Token":"s3cret","Expiration":%q}`,
		accessKey, time.Now().Add(life).Format(time.RFC3339))
}

func TestOutputOfACredentialProcessIsNeverShown(t *testing.T) {
	dir := t.TempDir()
	output := write(t, filepath.Join(dir, "output"), "notice\n"+credentialsJSON("new", time.Hour))
	t.Setenv("AWS_CONFIG_FILE", write(t, filepath.Join(dir, "config"), "[default]\ncredential_process = cat "+output+"\n"))
	store := chained(t)
	wantDelete(t, store, fault.Unauthorized, "credential_process")

	write(t, output, credentialsJSON("new", -time.Hour)) // so that each request renews them
	wantDelete(t, store, "", "")
	write(t, output, "notice\n"+credentialsJSON("new", time.Hour))
	wantDelete(t, store, fault.Transient, "credential_process")
	write(t, output, credentialsJSON("new", time.Hour))
	wantDelete(t, store, "", "")
}

func TestOutageOfACredentialEndpointIsTransient(t *testing.T) {
	var status atomic.Int64
	var accessKey atomic.Value
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, credentialsJSON(accessKey.Load().(string), time.Hour))
	}))
	store := chained(t)
	for _, step := range []struct {
		status    int64
		accessKey string
		want      fault.Kind
		words     string
	}{
		{403, "old", fault.Unauthorized, "HTTP 403"},
		{503, "old", fault.Transient, "HTTP 503"},
		{200, "old", fault.Transient, "ExpiredToken"},
		{503, "new", fault.Transient, "could not be renewed"},
		{200, "new", "", ""},
	} {
		status.Store(step.status)
		accessKey.Store(step.accessKey)
		wantDelete(t, store, step.want, step.words)
	}
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", testkit.Down(t))
	wantDelete(t, chained(t), fault.Transient, "unavailable")
}

func TestExpiredKeysAreReadAgainUnlessTheyAreFixed(t *testing.T) {
	const profile = "[default]\naws_access_key_id = %s\naws_secret_access_key = s3cret\n"
	file := write(t, filepath.Join(t.TempDir(), "credentials"), fmt.Sprintf(profile, "old"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	store := chained(t)
	wantDelete(t, store, fault.Transient, "expired")
	write(t, file, fmt.Sprintf(profile, "new"))
	wantDelete(t, store, "", "")

	t.Setenv("AWS_ACCESS_KEY_ID", "old")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
	wantDelete(t, chained(t), fault.Unauthorized, "expired")
}

func TestObjectLockGetsItsChecksum(t *testing.T) {
	var refused atomic.Int64
	store := s3.New(at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sum := md5.Sum(body)
		if r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]) {
			refused.Add(1)
			refuse(w, http.StatusBadRequest, "InvalidRequest",
				"Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters")
		}
	})))
	for i := range 3 {
		_, err := store.Put(t.Context(), "k", objstore.Bytes(fmt.Sprint(i)), objstore.PutOptions{IfAbsent: true})
		if i == 0 && (!errors.Is(err, fault.Transient) || objstore.MayHaveApplied(err)) || i > 0 && err != nil || refused.Load() != 1 {
			t.Errorf("put %d: %v, after %d refusals", i, err, refused.Load())
		}
	}
}

func TestRefusalsNameTheirSetting(t *testing.T) {
	for _, c := range []struct {
		status                int
		code, message, region string
		want                  fault.Kind
		words                 string
	}{
		{301, "PermanentRedirect", "", "eu-west-2", fault.Invalid, "in region eu-west-2, not us-east-1"},
		{400, "AuthorizationHeaderMalformed", "", "eu-west-2", fault.Invalid, "in region eu-west-2"},
		{400, "IllegalLocationConstraintException", "", "", fault.Invalid, "region"},
		{301, "PermanentRedirect", "", "<s3cret>", fault.Invalid, "region"},
		{403, "AccessDenied", "s3cret is not authorized to perform: kms:GenerateDataKey", "", fault.Unauthorized, "kms:Decrypt"},
		{400, "KMS.DisabledException", "", "", fault.Unauthorized, "KMS key"},
		{400, "KMS.ThrottlingException", "", "", fault.Transient, "KMS.ThrottlingException"},
	} {
		wantDelete(t, s3.New(at(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			refuse(w, c.status, c.code, c.message)
		}))), c.want, c.words)
	}
}

func TestCABundleOfTheProfileIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	dir := t.TempDir()
	bundle := write(t, filepath.Join(dir, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("AWS_PROFILE", "team")
	t.Setenv("AWS_CONFIG_FILE", write(t, filepath.Join(dir, "config"),
		"[profile team]\naws_access_key_id = a\naws_secret_access_key = b\nca_bundle = "+bundle+"\n"))
	config := at(server.URL)
	wantDelete(t, s3.New(config), "", "")
	config.Credentials = nil
	wantDelete(t, s3.New(config), "", "")
}

func TestPolicyNamesThePartitionOfItsRegion(t *testing.T) {
	var policy atomic.Value
	config := at(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		policy.Store(string(body))
	}))
	for region, partition := range map[string]string{
		"eu-west-1": "aws", "cn-north-1": "aws-cn", "us-gov-west-1": "aws-us-gov", "us-isob-east-1": "aws-iso-b",
	} {
		config.Region = region
		err := s3.New(config).MakePublic(t.Context(), []string{"o/*"})
		if err != nil || !strings.Contains(policy.Load().(string), `"arn:`+partition+`:s3:::bucket/o/*"`) {
			t.Errorf("%s: got %v, %v", region, policy.Load(), err)
		}
	}
}
