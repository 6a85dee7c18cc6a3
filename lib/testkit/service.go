package testkit

import (
	"crypto/rand"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const startServices = `start one with: eval "$(scripts/dev/services.sh start)"`

// Postgres returns the URL of a private, empty schema on the server in $BOBR_TEST_POSTGRES.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("BOBR_TEST_POSTGRES")
	if server == "" {
		t.Skip("no PostgreSQL server; " + startServices)
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal("BOBR_TEST_POSTGRES is not a URL")
	}
	schema := uniqueName()
	psql(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { psql(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	query := address.Query()
	query.Set("options", "-csearch_path="+schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Pooled returns two URLs of a private, empty database: through the PgBouncer
// in $BOBR_TEST_POOLER, which pools by transaction, and past it.
func Pooled(t testing.TB) (pooled, direct string) {
	t.Helper()
	pooler, server := os.Getenv("BOBR_TEST_POOLER"), os.Getenv("BOBR_TEST_POSTGRES")
	if pooler == "" || server == "" {
		t.Skip("no PgBouncer; install it, and " + startServices)
	}
	database := uniqueName()
	psql(t, server, "CREATE DATABASE "+database)
	t.Cleanup(func() { psql(t, server, "DROP DATABASE "+database+" WITH (FORCE)") })
	rename := strings.NewReplacer("/postgres?", "/"+database+"?")
	return rename.Replace(pooler), rename.Replace(server)
}

// psql keeps a database driver out of the many tests that need none.
func psql(t testing.TB, server, statement string) {
	t.Helper()
	if output, err := exec.Command(Program(t, "psql"), "-qX", "-c", statement, server).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", statement, err, output)
	}
}

// Bucket is a private, empty bucket on the S3 server of the tests, addressed in path style.
type Bucket struct {
	Endpoint, Name, Region, AccessKey, SecretKey string
	Dir                                          string // the server keeps each key as a file below it
}

// S3 returns a new bucket on the versitygw server in $BOBR_TEST_S3.
func S3(t testing.TB) Bucket {
	t.Helper()
	b := AbsentBucket(t)
	if err := os.Mkdir(b.Dir, 0o755); err != nil { // the server serves any directory as a bucket
		t.Fatal(err)
	}
	return b
}

// AbsentBucket is S3, but leaves creating the bucket to the test.
func AbsentBucket(t testing.TB) Bucket {
	t.Helper()
	b := Bucket{
		Endpoint: os.Getenv("BOBR_TEST_S3"), Name: uniqueName(), Region: "us-east-1",
		AccessKey: os.Getenv("BOBR_TEST_S3_ACCESS_KEY"), SecretKey: os.Getenv("BOBR_TEST_S3_SECRET_KEY"),
	}
	if b.Endpoint == "" || os.Getenv("BOBR_TEST_S3_DIR") == "" {
		t.Skip("no S3 server; " + startServices)
	}
	b.Dir = filepath.Join(os.Getenv("BOBR_TEST_S3_DIR"), b.Name)
	t.Cleanup(func() { _ = os.RemoveAll(b.Dir) })
	return b
}

// Env returns the standard AWS variables that lead to the bucket's server.
func (b Bucket) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL_S3=" + b.Endpoint, "AWS_REGION=" + b.Region,
		"AWS_ACCESS_KEY_ID=" + b.AccessKey, "AWS_SECRET_ACCESS_KEY=" + b.SecretKey,
	}
}

func uniqueName() string { return "test" + strings.ToLower(rand.Text()[:16]) }
