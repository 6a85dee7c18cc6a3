// Package casetest runs a test of datasets or runs on both backends: SQLite
// with a directory, and PostgreSQL with S3.
package casetest

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/testkit"
)

// Alias is that of every Env's owner.
const Alias = "cases"

// Env is a private, empty catalog and owner.
type Env struct {
	Catalog   string          // its location
	OwnerFile string          // for --storage
	Dir       string          // holds each object as a file at its key
	Bucket    *testkit.Bucket // nil for the embedded backend

	t      testing.TB
	direct string // the catalog's URL past any pooler
	db     *sql.DB
}

// Each runs test once on each backend, in parallel.
func Each(t *testing.T, test func(*testing.T, *Env)) {
	t.Helper()
	EachOpener(t, func(t *testing.T, open func(testing.TB) *Env) { test(t, open(t)) })
}

// EachOpener is Each for a test that needs several environments.
func EachOpener(t *testing.T, test func(t *testing.T, open func(testing.TB) *Env)) {
	t.Helper()
	for name, open := range map[string]func(testing.TB) *Env{"embedded": Embedded, "servers": Servers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open)
		})
	}
}

// EachCatalog is Each, and runs test through PgBouncer too.
func EachCatalog(t *testing.T, test func(*testing.T, *Env)) {
	t.Helper()
	Each(t, test)
	t.Run("pooled", func(t *testing.T) {
		t.Parallel()
		test(t, Pooled(t))
	})
}

// Embedded returns a SQLite catalog and a directory owner.
func Embedded(t testing.TB) *Env {
	dir := t.TempDir()
	e := &Env{Catalog: filepath.Join(dir, "catalog.db"), OwnerFile: filepath.Join(dir, "owner.toml"), Dir: filepath.Join(dir, "blobs"), t: t}
	e.must(os.WriteFile(e.OwnerFile, fmt.Appendf(nil, "provider = 'dir'\nalias = %q\npath = %q\n", Alias, e.Dir), 0o644))
	return e
}

// Servers returns a PostgreSQL catalog and an S3 owner, or skips.
func Servers(t testing.TB) *Env {
	url := testkit.Postgres(t)
	return servers(t, url, url)
}

// Pooled is Servers with the catalog behind PgBouncer.
func Pooled(t testing.TB) *Env {
	pooled, direct := testkit.Pooled(t)
	return servers(t, pooled, direct)
}

func servers(t testing.TB, url, direct string) *Env {
	bucket := testkit.S3(t)
	e := &Env{
		Catalog: url, direct: direct, OwnerFile: filepath.Join(t.TempDir(), "owner.toml"),
		Dir: filepath.Join(bucket.Dir, "team"), Bucket: &bucket, t: t,
	}
	e.UseEndpoint(bucket.Endpoint)
	return e
}

// UseEndpoint sends S3 requests through a proxy. That changes the binding, so it comes before any upload.
func (e *Env) UseEndpoint(url string) {
	e.must(os.WriteFile(e.OwnerFile, fmt.Appendf(nil, `provider = "s3"
alias = %q
bucket = %q
prefix = "team"
region = %q
endpoint = %q
allow_http = true
path_style = true
[credential_variables]
access_key = "BOBR_TEST_S3_ACCESS_KEY"
secret_key = "BOBR_TEST_S3_SECRET_KEY"
`, Alias, e.Bucket.Name, e.Bucket.Region, url), 0o644))
}

// Vars returns the variables that lead a command to the environment.
func (e *Env) Vars() []string {
	vars := []string{"BOBR_CATALOG=" + e.Catalog, "BOBR_STORAGE=" + e.OwnerFile}
	if e.Bucket != nil {
		vars = append(vars, "BOBR_TEST_S3_ACCESS_KEY="+e.Bucket.AccessKey, "BOBR_TEST_S3_SECRET_KEY="+e.Bucket.SecretKey)
	}
	return vars
}

// Shell returns a shell whose commands use the environment.
func (e *Env) Shell(programs ...string) *testkit.Shell {
	shell := testkit.NewShell(e.t, programs...)
	shell.Env = append(shell.Env, e.Vars()...)
	return shell
}

// OpenCatalog opens the catalog as another process would. The test's end closes it.
func (e *Env) OpenCatalog() *catalog.Catalog {
	e.t.Helper()
	opened, err := catalog.Open(e.t.Context(), e.Catalog, catalog.Create)
	e.must(err)
	e.t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// OpenStorage opens the owner as another process would, without pauses between retries.
func (e *Env) OpenStorage(adjust ...func(*blob.Options)) *blob.Storage {
	e.t.Helper()
	options := blob.DefaultOptions([]string{e.OwnerFile}, "")
	options.Backoff = time.Microsecond
	for _, change := range adjust {
		change(&options)
	}
	storage, err := blob.Open(options)
	e.must(err)
	e.t.Cleanup(storage.Close)
	return storage
}

// Keys lists the stored objects, sorted.
func (e *Env) Keys() (keys []string) {
	e.t.Helper()
	err := filepath.WalkDir(e.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != blob.IDFile {
			keys = append(keys, strings.TrimPrefix(path, e.Dir+"/"))
		}
		return err
	})
	if !os.IsNotExist(err) {
		e.must(err)
	}
	slices.Sort(keys)
	return keys
}

// Path returns the file that holds the object at key.
func (e *Env) Path(key string) string { return filepath.Join(e.Dir, key) }

// Alter flips one bit in the middle of the object at key; a second call restores it.
func (e *Env) Alter(key string) {
	e.t.Helper()
	data, err := os.ReadFile(e.Path(key))
	e.must(err)
	data[len(data)/2] ^= 1
	e.must(os.WriteFile(e.Path(key), data, 0o644))
}

func (e *Env) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}
