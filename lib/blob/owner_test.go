package blob_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

const bucketTOML = `provider = "s3"
alias = "cases"
bucket = "bucket"
prefix = "team/a"
region = "us-east-1"
endpoint = "http://127.0.0.1:9000"
allow_http = true
path_style = true
[credential_variables]
access_key = "CASES_KEY"
secret_key = "CASES_SECRET"
`

func setKeys(t *testing.T) {
	t.Setenv("CASES_KEY", "fake-access-key")
	t.Setenv("CASES_SECRET", "fake-secret-key")
}

func ownerFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "owner.toml")
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// openOwner makes no request.
func openOwner(defaultDir string, files ...string) (*blob.Owner, error) {
	storage, err := blob.Open(blob.DefaultOptions(files, defaultDir))
	if err != nil {
		return nil, err
	}
	return storage.Default()
}

func bindingOf(t *testing.T, text string) ref.Binding {
	t.Helper()
	owner, err := openOwner("", ownerFile(t, text))
	check(t, err)
	binding, err := owner.Binding(t.Context())
	check(t, err)
	return binding
}

func TestBindingVectorsHoweverTheFileIsSaved(t *testing.T) {
	setKeys(t)
	vectors, err := os.ReadFile("testdata/bindings.jsonl")
	check(t, err)
	for line := range strings.Lines(string(vectors)) {
		var vector struct {
			TOML string
			Hash ref.Binding `json:"binding_hash"`
		}
		check(t, json.Unmarshal([]byte(line), &vector))
		crlf := strings.ReplaceAll(vector.TOML, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		check(t, err)
		for _, text := range []string{vector.TOML, "\ufeff" + crlf, utf16, "# note\n\n" + strings.TrimSpace(vector.TOML)} {
			if got := bindingOf(t, text); got != vector.Hash {
				t.Errorf("%q binds as %s", text, got)
			}
		}
	}
}

func TestChangedSettingsAreRefusedButCredentialsMayChange(t *testing.T) {
	setKeys(t)
	recorded := bindingOf(t, bucketTOML)
	if bindingOf(t, strings.ReplaceAll(bucketTOML, "CASES_KEY", "CASES_SECRET")) != recorded {
		t.Error("credentials entered the binding")
	}
	storage := blobtest.Open(t, blob.DefaultOptions([]string{ownerFile(t, strings.Replace(bucketTOML, ":9000", ":9000/", 1))}, ""))
	_, err := storage.Bound(t.Context(), "cases", recorded)
	wantOutcome(t, err, "invalid")
	if !strings.Contains(fault.HintOf(err), "provider, alias, bucket, prefix, region, endpoint and path_style") {
		t.Errorf("hint: %s", fault.HintOf(err))
	}
	for _, alias := range []string{"local", "s3cret/pasted"} {
		_, err = storage.Bound(t.Context(), alias, recorded)
		wantOutcome(t, err, "invalid")
	}
}

func TestBadOwnerFilesNameTheCauseAndQuoteNoValue(t *testing.T) {
	setKeys(t)
	variables := bucketTOML[strings.Index(bucketTOML, "[cred"):]
	for _, c := range [][3]string{ // old, new, message
		{`"s3"`, `"s3cret"`, "provider must"},
		{`"s3"`, `"dir"`, "exactly alias and path"},
		{`"cases"`, `"s3cret/x"`, "alias must"},
		{`"bucket"`, `"s3cret_B"`, "bucket must"},
		{`"team/a"`, `"s3cret/"`, "prefix must"},
		{`prefix = "team/a"`, ``, "prefix must"},
		{`"us-east-1"`, `"s3cret x"`, "region must"},
		{`http://`, `http://me:s3cret@`, "no user, password"},
		{`:9000`, `:9000?s3cret`, "no user, password"},
		{`http://`, `s3cret `, "must be a URL"},
		{`"http://127.0.0.1:9000"`, `""`, "must be a URL"},
		{`allow_http = true`, ``, "allow_http"},
		{variables, ``, "needs [credential_variables]"},
		{`"CASES_SECRET"`, `"s3cret/+"`, "secret_key must be the name"},
		{`"CASES_SECRET"`, `"s3cret"`, "secret_key names is unset"},
		{`"CASES_SECRET"`, `s3cret`, "owner.toml:11:"},
		{`"CASES_SECRET"`, `“s3cret”`, "owner.toml:11:14: unexpected here: a typographic quote (U+201C)"},
		{`"CASES_SECRET"`, "\u00a0's3cret'", "owner.toml:11:14: unexpected here: a no-break space (U+00A0)"},
		{`"CASES_SECRET"`, "'é'\u00a0", "owner.toml:11:17: unexpected here: a no-break space (U+00A0)"},
		{`"CASES_SECRET"`, `"\é"`, "owner.toml:11:15: unexpected here: the character U+00E9"},
		{`path_style = true`, "path_style = true\rpath = 's3cret'", "a line ends in a carriage return alone"},
		{`path_style = true`, "```", "Markdown code fence"},
		{`path_style = true`, `path_style = "s3cret"`, "owner.toml:8:"},
		{`path_style = true`, `password = "s3cret"`, `owner.toml:8: unknown setting "password"`},
		{`path_style = true`, `bucket = "s3cret"`, "already defined"},
		{`path_style = true`, `path = "s3cret"`, "path belongs"},
		{`path_style = true`, `read_endpoint_variable = "https://s3cret"`, "read_endpoint_variable must"},
		{`path_style`, strings.Repeat("#\n", 40_000) + `path_style`, "owner.toml"},
		{bucketTOML, ``, "provider is missing"},
	} {
		_, err := openOwner("", ownerFile(t, strings.Replace(bucketTOML, c[0], c[1], 1)))
		wantOutcome(t, err, "invalid")
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%.40s: got %v, want %q", c[1], err, c[2])
		}
	}
	file := ownerFile(t, bucketTOML)
	for _, files := range [][]string{{file, file}, {t.TempDir()}, {file + ".absent"}, {"s3://key:s3cret@bucket"}} {
		_, err := openOwner("", files...)
		wantOutcome(t, err, "invalid")
	}
}

func TestOnlyReadersTakeTheReadEndpoint(t *testing.T) {
	setKeys(t)
	var primary, replica faulty.Injector
	bucket := blobtest.FakeS3(t)
	text := strings.Replace(bucketTOML, "http://127.0.0.1:9000", blobtest.Proxy(t, bucket, &primary).Endpoint, 1)
	options := blob.DefaultOptions([]string{ownerFile(t, "read_endpoint_variable = 'CASES_READ'\n"+text)}, "")
	t.Setenv("CASES_READ", blobtest.Proxy(t, bucket, &replica).Endpoint)
	for _, options.ReadOnly = range []bool{false, true, true} {
		owner, err := blobtest.Open(t, options).Bound(t.Context(), "cases", bindingOf(t, text))
		check(t, err)
		_, err = owner.Read(t.Context(), batch("k", 10).Ref(), limits)
		wantOutcome(t, err, "missing")
	}
	if primary.Count("") != 1 || replica.Count("") != 2 {
		t.Errorf("primary %v, replica %v", primary.Requests(), replica.Requests())
	}
	t.Setenv("CASES_READ", "http://me:s3cret@127.0.0.1")
	_, err := blobtest.Open(t, options).Default()
	wantOutcome(t, err, "invalid")
}

func TestDirectoryGetsOneIDAndMayMove(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, "new", "blobs")
	var bindings [8]ref.Binding
	var racers sync.WaitGroup
	for i := range bindings {
		owner, err := openOwner(dir)
		check(t, err)
		racers.Go(func() {
			binding, err := owner.Establish(t.Context(), notInUse)
			wantOutcome(t, err, "ok")
			bindings[i] = binding
		})
	}
	racers.Wait()
	id, err := os.ReadFile(filepath.Join(dir, blob.IDFile))
	check(t, err)
	want := ref.Binding(ref.Sum(fmt.Appendf(nil, `{"provider":"dir","alias":"local","id":"%s"}`, id[:36])).String())
	for _, got := range bindings {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	check(t, os.Rename(dir, filepath.Join(home, "moved")))
	file := filepath.Join(home, "owner.toml")
	t.Setenv("HOME", home)
	for _, path := range []string{"moved", "~/moved"} {
		check(t, os.WriteFile(file, fmt.Appendf(nil, "provider = 'dir'\nalias = 'local'\npath = '%s'", path), 0o644))
		_, err = blobtest.Open(t, blob.DefaultOptions([]string{file}, "")).Bound(t.Context(), "local", want)
		check(t, err)
	}
}

func TestUnmountedDirectoryIsNotANewOwner(t *testing.T) {
	dir := t.TempDir()
	owner, err := openOwner(dir)
	check(t, err)
	_, err = owner.Establish(t.Context(), func(context.Context) (bool, error) { return true, nil })
	wantOutcome(t, err, "invalid")
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || !strings.Contains(fault.HintOf(err), "mount") {
		t.Errorf("wrote %v; hint %q", entries, fault.HintOf(err))
	}
}
