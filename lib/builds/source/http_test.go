package source

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore/faulty"
	"bobr/lib/parallel"
	"bobr/lib/testkit"
)

// serve starts a server, and a proxy with faults in front of it whose URL it returns.
func serve(t *testing.T, handler http.Handler) (string, *faulty.Injector) {
	server, faults := httptest.NewServer(handler), new(faulty.Injector)
	proxy := httptest.NewServer(faults.Proxy(server.URL))
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
		server.Close()
	})
	return proxy.URL, faults
}

func body(data []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

func urls(list ...string) *recipe.HTTPOrigin { return &recipe.HTTPOrigin{URLs: list} }

func TestDownloadKeepsTheBytesAsServed(t *testing.T) {
	packed := at.Gzip(t, []byte("text"))
	url, _ := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "s3cret" || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("headers: %v", r.Header)
		}
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusNonAuthoritativeInfo)
		_, _ = w.Write(packed)
	}))
	b := newBench(t, parallel.Limits{})
	b.want(urls(strings.Replace(url, "//", "//me:s3cret@", 1)+"/a.gz?s3cret"), "="+string(packed))
	log := b.events()
	if want := fmt.Sprintf(`"bytes":%[1]d,"host":"127.0.0.1","total_bytes":%[1]d,"transfer":"network"`, len(packed)); !strings.Contains(log, want) || strings.Contains(log, "s3cret") {
		t.Errorf("want %s in:\n%s", want, log)
	}
}

func TestUnpackStripsOneRealTopDirectory(t *testing.T) {
	b := newBench(t, parallel.Limits{})
	for want, members := range map[string][]at.Member{
		"a=1":         {at.Dir("./"), at.File("./pkg-1.0/a", "1")},
		"x/ x/a=1":    {at.File("x/x/a", "1")},
		"a/ a/f=1 b/": {at.File("a/f", "1"), at.Dir("b")},
		"only=1":      {at.File("only", "1")},
		"top->.":      {at.Symlink("top", ".")},
	} {
		url, _ := serve(t, body(at.Gzip(t, at.Tar(t, members...))))
		b.want(&recipe.HTTPOrigin{URLs: []string{url + "/misnamed.zip"}, Unpack: true}, want)
	}
}

func TestChoiceOfArchiveFormat(t *testing.T) {
	b := newBench(t, parallel.Limits{})
	for _, name := range []string{"pkg.tar.xz", "pkg.tar.bz2", "pkg.tar.zst", "pkg.zip"} {
		data, err := os.ReadFile("../archive/testdata/" + name)
		check(t, err)
		url, _ := serve(t, body(data))
		b.want(&recipe.HTTPOrigin{URLs: []string{url}, Unpack: true}, "README=hello bin/ bin/link->../README bin/run*=#!/bin/sh copy=hello empty/")
		b.wantFailure(&recipe.HTTPOrigin{URLs: []string{url}, Unpack: true, ArchiveFormat: "tar-gz"}, fault.Build, "as tar-gz", "damaged")
	}
	page, _ := serve(t, body([]byte("<html>Please sign in</html>")))
	b.wantFailure(&recipe.HTTPOrigin{URLs: []string{page + "/a?s3cret"}, Unpack: true}, fault.Build, "not a tar or zip")
	b.wantFailure(&recipe.HTTPOrigin{URLs: []string{page, page + "/a.TGZ?s3cret"}, Unpack: true}, fault.Build, "as tar-gz")
}

func TestEveryMirrorIsTriedBeforeAnyIsRetried(t *testing.T) {
	url, faults := serve(t, body([]byte("content")))
	b := newBench(t, parallel.Limits{})
	faults.Sequence(faulty.Fail, faulty.Status(404), faulty.Status(429), faulty.CutBody, faulty.Throttle, faulty.Fail, faulty.None)
	b.want(urls(url+"/m/a", url+"/m/gone", url+"/m/c"), "=content")
	var order []string
	for _, request := range faults.Requests() {
		order = append(order, request.Key)
	}
	if got := strings.Join(order, " "); got != "a gone c a a a c" {
		t.Errorf("order: %s", got)
	}
	if got := fmt.Sprint(b.pools.Network.Totals()); got != "{4 map[127.0.0.1:4] map[http 429:1 http 5xx:2 truncated body:1]}" {
		t.Errorf("totals: %s", got)
	}
	if log := b.events(); !strings.Contains(log, `"attempt":3,"retry_host":"127.0.0.1","retry_reason":"truncated body"`) {
		t.Errorf("no retry event in:\n%s", log)
	}
}

func TestWrongBytesAreNotAReasonToTryAnotherMirror(t *testing.T) {
	url, faults := serve(t, body([]byte("abc")))
	faults.At(1, faulty.AlterBody)
	newBench(t, parallel.Limits{}).want(urls(url+"/a", url+"/b"), "=acc")
}

func TestTotalFailureListsEveryURL(t *testing.T) {
	url, faults := serve(t, http.NotFoundHandler())
	b, stopped := newBench(t, parallel.Limits{}), testkit.Down(t)
	b.wantFailure(urls(strings.Replace(stopped, "//", "//me:s3cret@", 1)+"/a", url+"/b?s3cret"),
		fault.Transient, stopped+"/a: ", "refused", url+"/b: HTTP 404")
	if faults.Count("GET") != 1 || b.pools.Network.Totals().ByReason[network.ReasonConnection] != 3 {
		t.Errorf("%d requests, %v", faults.Count("GET"), b.pools.Network.Totals())
	}
	b.wantFailure(urls(url), fault.Build, "HTTP 404")
	b.wantFailure(urls(url, "http://me:s3cret@[/"), fault.Build, "URL number 2")
}

func TestRedirectsAreFollowedTenTimes(t *testing.T) {
	url, _ := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Referer() != "" {
			t.Errorf("Referer: %s", r.Referer())
		}
		if path, more := strings.CutSuffix(r.URL.Path, "x"); more {
			http.Redirect(w, r, path+"?s3cret", http.StatusFound)
		}
	}))
	b := newBench(t, parallel.Limits{})
	b.want(urls(url+"/"+strings.Repeat("x", 10)), "=")
	b.wantFailure(urls(url+"/"+strings.Repeat("x", 11)), fault.Build, "more than 10 redirects")
}

// impatient shortens the time that a transfer may stall.
func impatient(t *testing.T) {
	usual := client
	quick := network.NewClient(network.Options{Connect: connectTime, Stall: 300 * time.Millisecond, Follow: follow})
	client = func() *http.Client { return quick }
	t.Cleanup(func() { client = usual })
}

func TestStalledServerTimesOut(t *testing.T) {
	impatient(t)
	url, faults := serve(t, body([]byte("content")))
	faults.Plan(func(r faulty.Request) faulty.Fault { return []faulty.Fault{faulty.Stall, faulty.StallBody}[r.N%2] })
	b := newBench(t, parallel.Limits{})
	b.wantFailure(urls(url), fault.Transient, "no data for")
	if got := b.pools.Network.Totals().ByReason[network.ReasonTimeout]; got != 3 {
		t.Errorf("%d retries after a timeout", got)
	}
}

func TestCancellationEndsTheDownload(t *testing.T) {
	url, faults := serve(t, body([]byte("content")))
	b := newBench(t, parallel.Limits{})
	ctx, cancel := context.WithCancel(t.Context())
	b.ctx = ctx
	faults.Plan(func(faulty.Request) faulty.Fault {
		cancel()
		return faulty.Stall
	})
	b.wantFailure(urls(url+"/a", url+"/b"), fault.Cancelled)
	if faults.Count("") != 1 {
		t.Errorf("requests: %v", faults.Requests())
	}
}

func TestDownloadWaitsForItsHostsPermit(t *testing.T) {
	url, faults := serve(t, body([]byte("content")))
	b := newBench(t, parallel.Limits{PerHost: map[string]int{"127.0.0.1": 1}})
	check(t, b.pools.Network.Hold(t.Context(), "127.0.0.1", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		b.ctx = ctx
		b.wantFailure(urls(url), fault.Timeout)
		return nil
	}))
	if faults.Count("") != 0 {
		t.Errorf("requests: %v", faults.Requests())
	}
}
