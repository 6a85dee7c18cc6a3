package repotest

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/objstore/faulty"
)

// Server is a static TLS file server on loopback, behind a proxy that counts and breaks requests.
type Server struct {
	Base     string // ends in a slash
	Master   *url.URL
	CABundle string
	Faults   faulty.Injector

	IgnoreRanges atomic.Bool
	Header       atomic.Pointer[http.Header] // added to every response
}

// Serve serves the repository until the test ends.
func (r *Repository) Serve() *Server {
	const prefix = "/repo/"
	s := new(Server)
	files := http.StripPrefix(prefix, http.FileServer(http.Dir(r.Dir)))
	behind := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s.IgnoreRanges.Load() {
			request.Header.Del("Range")
		}
		if extra := s.Header.Load(); extra != nil {
			maps.Copy(w.Header(), *extra)
		}
		if strings.HasSuffix(request.URL.Path, repoformat.MasterKey) {
			master, _ := os.ReadFile(r.Path(repoformat.MasterKey))
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(master)))
		}
		files.ServeHTTP(w, request)
	}))
	front := httptest.NewUnstartedServer(s.Faults.Proxy(behind.URL))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	r.t.Cleanup(behind.Close)
	r.t.Cleanup(front.Close)

	s.Base, s.CABundle = front.URL+prefix, filepath.Join(r.t.TempDir(), "ca.pem")
	s.Master, _ = url.Parse(s.Base + repoformat.MasterKey)
	Must(r.t, os.WriteFile(s.CABundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o644))
	return s
}

// ServeSigned is Serve, after signing the master again so that it leads readers to this server.
func (r *Repository) ServeSigned() *Server {
	s, payload := r.Serve(), r.Master().Payload
	payload.DataBaseURL = s.Base
	r.Sign(payload)
	return s
}

// Requested returns the namespace of each request so far, in order; that of the master is "master".
func (s *Server) Requested() (namespaces []string) {
	for _, request := range s.Faults.Requests() {
		namespace, _, _ := strings.Cut(request.Key, "/")
		namespaces = append(namespaces, namespace)
	}
	return namespaces
}
