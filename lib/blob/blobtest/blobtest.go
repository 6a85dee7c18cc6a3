// Package blobtest gives a test a private owner of each kind, with an injector
// that counts its requests and makes chosen ones go wrong.
package blobtest

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/objstore"
	"bobr/lib/objstore/dir"
	"bobr/lib/objstore/faulty"
	"bobr/lib/objstore/s3"
	"bobr/lib/testkit"
)

// Alias is the alias of every owner made here, and Prefix that of its keys in a bucket.
const (
	Alias  = "cases"
	Prefix = "team/a"
)

// Owner is an empty place for objects.
type Owner struct {
	File string   // its owner file, for --storage or BOBR_STORAGE
	Env  []string // what a command needs besides; this process has it already

	// Faults sees what commands send to a bucket, and what goes through Options to either kind.
	Faults *faulty.Injector
	// Raw reaches the same keys past the injector, to inspect or damage them.
	Raw objstore.Store

	wrap func(objstore.Store) objstore.Store
}

// Each runs test on a directory, on an S3 server in this process and on the tests' real one.
func Each(t *testing.T, test func(*testing.T, *Owner)) {
	t.Run("dir", func(t *testing.T) { test(t, Dir(t)) })
	t.Run("gofakes3", func(t *testing.T) { test(t, S3(t, FakeS3(t))) })
	t.Run("versitygw", func(t *testing.T) { test(t, S3(t, testkit.S3(t))) })
}

// Dir returns a directory owner that is not established yet.
func Dir(t testing.TB) *Owner {
	t.Helper()
	path := t.TempDir()
	o := &Owner{Faults: new(faulty.Injector), Raw: dir.New(path)}
	o.wrap = o.Faults.Wrap
	o.File = writeFile(t, fmt.Sprintf("provider = \"dir\"\nalias = %q\npath = %q\n", Alias, path))
	return o
}

// FakeS3 returns a bucket of an S3 server in this process, which checks no signature.
func FakeS3(t testing.TB) testkit.Bucket {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return testkit.Bucket{
		Endpoint: server.URL, Name: "bucket", Region: "us-east-1", AccessKey: "fake-access-key", SecretKey: "fake-secret-key",
	}
}

// Proxy returns the bucket as reached through a proxy with those faults.
func Proxy(t testing.TB, bucket testkit.Bucket, faults *faulty.Injector) testkit.Bucket {
	server := httptest.NewServer(faults.Proxy(bucket.Endpoint))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	bucket.Endpoint = server.URL
	return bucket
}

// Config returns the driver's settings for a bucket.
func Config(bucket testkit.Bucket, prefix string) s3.Config {
	return s3.Config{
		Bucket: bucket.Name, Prefix: prefix,
		Settings: objstore.Settings{
			Region: bucket.Region, Endpoint: bucket.Endpoint, PathStyle: true,
			Credentials: &objstore.Credentials{AccessKey: bucket.AccessKey, SecretKey: bucket.SecretKey},
		},
	}
}

// S3 returns an owner in the bucket, behind a proxy.
func S3(t testing.TB, bucket testkit.Bucket) *Owner {
	t.Helper()
	raw := s3.New(Config(bucket, Prefix))
	t.Cleanup(func() { _ = raw.Close() })
	o := &Owner{Faults: new(faulty.Injector), Raw: raw}
	access, secret := o.export(t, bucket.AccessKey), o.export(t, bucket.SecretKey)
	o.File = writeFile(t, fmt.Sprintf(`provider = "s3"
alias = %q
bucket = %q
prefix = %q
region = %q
endpoint = %q
allow_http = true
path_style = true

[credential_variables]
access_key = %q
secret_key = %q
`, Alias, bucket.Name, Prefix, bucket.Region, Proxy(t, bucket, o.Faults).Endpoint, access, secret))
	return o
}

// export names a variable after its value, so that parallel tests cannot disagree on it.
func (o *Owner) export(t testing.TB, value string) (name string) {
	name = "TEST_KEY_" + ref.Sum([]byte(value)).String()[:8]
	if err := os.Setenv(name, value); err != nil { //nolint:usetesting // t.Setenv rules out parallel tests
		t.Fatal(err)
	}
	o.Env = append(o.Env, name+"="+value)
	return name
}

func writeFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "owner.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Options are the defaults for this owner, with its injector and next to no back-off.
func (o *Owner) Options() blob.Options {
	options := blob.DefaultOptions([]string{o.File}, "")
	options.Backoff, options.Wrap = time.Microsecond, o.wrap
	return options
}

// Open opens storage until the test ends.
func Open(t testing.TB, options blob.Options) *blob.Storage {
	t.Helper()
	storage, err := blob.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(storage.Close)
	return storage
}

// Keys returns the stored keys, sorted.
func (o *Owner) Keys(t testing.TB) []string {
	t.Helper()
	var keys []string
	for entry, err := range o.Raw.List(context.Background(), "") {
		if err != nil {
			t.Fatal(err)
		}
		if entry.Key != blob.IDFile {
			keys = append(keys, entry.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Bytes returns what is stored at key.
func (o *Owner) Bytes(t testing.TB, key string) []byte {
	t.Helper()
	object, err := o.Raw.Get(context.Background(), key, objstore.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer object.Body.Close()
	data, err := io.ReadAll(object.Body)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Overwrite stores data at key, whatever is there.
func (o *Owner) Overwrite(t testing.TB, key string, data []byte) {
	t.Helper()
	if _, err := o.Raw.Put(context.Background(), key, objstore.Bytes(data), objstore.PutOptions{}); err != nil {
		t.Fatal(err)
	}
}
