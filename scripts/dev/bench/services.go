package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"bobr/lib/objstore/faulty"
)

// Lines that make, fill and read the repository "repo", which is served at $URL.
const (
	keygen        = "bobr-repo keygen key"
	push          = "bobr-push.sh --repository repo --signing-key key"
	importRemote  = "bobr-import --stats --from $URL/master --allow-http --trusted-key key.pub"
	providersFile = `[{"name":"team","capability":["mappings","content"],"backend":{"kind":"remote","master_url":"%s/master","allow_http":true,"trusted_keys":["%s/key.pub"]}}]`
)

func (l *lab) require(variable, advice string) {
	if l.vars[variable] == "" {
		l.check(errors.New(variable + " is not set: " + advice))
	}
}

const startServices = `run eval "$(scripts/dev/services.sh start)"`

// python checks for the interpreter that has Hugging Face's library.
func (l *lab) python() { l.require("BOBR_BENCH_PYTHON", "name a Python that has the datasets package") }

// postgres sets $DATABASE to the URL of a new schema, $SCHEMA.
func (l *lab) postgres() {
	l.require("BOBR_TEST_POSTGRES", startServices)
	l.vars["SCHEMA"] = uniqueName()
	l.vars["DATABASE"] = l.vars["BOBR_TEST_POSTGRES"] + "&options=-csearch_path%3D" + l.vars["SCHEMA"]
	l.sh(`psql -qX "$DATABASE" -c "create schema $SCHEMA"`)
	l.cleanups = append(l.cleanups, func() { l.sh(`psql -qX "$DATABASE" -c "drop schema $SCHEMA cascade"`) })
}

// bucket sets BOBR_STORAGE to a new bucket, each request to which waits for delay.
func (l *lab) bucket(delay time.Duration) {
	l.require("BOBR_TEST_S3", startServices)
	endpoint, name := l.vars["BOBR_TEST_S3"], uniqueName()
	if delay > 0 {
		endpoint = l.serve((&faulty.Injector{}).Proxy(endpoint), delay)
	}
	l.sh(`mkdir "$BOBR_TEST_S3_DIR"/` + name)
	l.cleanups = append(l.cleanups, func() { l.sh(`rm -rf "$BOBR_TEST_S3_DIR"/` + name) })
	l.write("owner.toml", fmt.Sprintf(`provider = "s3"
alias = "bench"
bucket = %q
prefix = "cases"
region = "us-east-1"
endpoint = %q
allow_http = true
path_style = true
credential_variables = {access_key = "BOBR_TEST_S3_ACCESS_KEY", secret_key = "BOBR_TEST_S3_SECRET_KEY"}
`, name, endpoint))
	l.vars["BOBR_STORAGE"] = filepath.Join(l.dir, "owner.toml")
}

// serveFiles serves a directory of the lab on loopback and returns its URL.
func (l *lab) serveFiles(dir string, delay time.Duration) string {
	return l.serve(http.FileServer(http.Dir(filepath.Join(l.dir, dir))), delay)
}

func (l *lab) serve(handler http.Handler, delay time.Duration) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		handler.ServeHTTP(w, r)
	}))
	l.cleanups = append(l.cleanups, server.Close)
	return server.URL
}

func uniqueName() string { return "bench" + strings.ToLower(rand.Text()[:16]) }

// emptyCatalog leaves $DATABASE with the current tables and no rows.
const emptyCatalog = `psql -qX "$DATABASE" -c "drop schema $SCHEMA cascade" -c "create schema $SCHEMA" -c checkpoint; bobr-ingest list --catalog "$DATABASE"; `
