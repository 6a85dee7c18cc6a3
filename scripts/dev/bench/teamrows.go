package main

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bobr/lib/objstore/faulty"
)

// distance is how long each request to a shared cache waits.
const distance = 20 * time.Millisecond

func teamRows() []comparison { return []comparison{warmGoRow(), remoteGoRow(), remoteLuaRow()} }

// publishToTeam pushes the lab's store to a new bucket, and makes that its provider. It returns the readers' requests.
func (l *lab) publishToTeam() *faulty.Injector {
	l.require("BOBR_TEST_S3", startServices)
	name, reads := uniqueName(), new(faulty.Injector)
	l.vars["AWS_ACCESS_KEY_ID"], l.vars["AWS_SECRET_ACCESS_KEY"] = l.vars["BOBR_TEST_S3_ACCESS_KEY"], l.vars["BOBR_TEST_S3_SECRET_KEY"]
	l.vars["AWS_REGION"], l.vars["AWS_ENDPOINT_URL_S3"] = "us-east-1", l.vars["BOBR_TEST_S3"]
	l.cleanups = append(l.cleanups, func() { l.sh(`rm -rf "$BOBR_TEST_S3_DIR"/` + name) })
	l.sh(`mkdir "$BOBR_TEST_S3_DIR"/` + name + "; " + keygen + "; bobr-push.sh --signing-key key --built --repository s3://" + name)
	l.write("providers.yaml", "[{name: team, capability: both, backend: {kind: remote, master_url: 's3://"+name+"/master', trusted_keys: [key.pub]}}]")
	l.vars["BOBR_PROVIDERS"] = filepath.Join(l.dir, "providers.yaml")
	l.vars["AWS_ENDPOINT_URL_S3"] = l.serve(reads.Proxy(l.vars["BOBR_TEST_S3"]), distance)
	return reads
}

// requestsOfEach averages over the timed runs and the one before them.
func requestsOfEach(reads *faulty.Injector, usualRuns int) int {
	return len(reads.Requests()) / (runs(usualRuns) + 1)
}

func remoteLuaRow() comparison {
	const usualRuns = 7
	var reads *faulty.Injector
	return comparison{
		id: "26", work: "Lua on an empty machine, from S3 20 ms away", peerName: "`ccache` with HTTP storage as far away", target: 2, runs: usualRuns,
		setup: func(l *lab) {
			lua.setUp(l)
			l.vars["CCACHE_REMOTE_STORAGE"] = l.serve(new(memoryServer), distance) + "/ccache"
			l.sh(throughBobr + lua.build)
			l.sh(throughCcache + lua.build)
			reads = l.publishToTeam()
		},
		ours: side{"cd ours; " + lua.clean, "export BOBR_HOME=$N; " + throughBobr + lua.build},
		peer: side{"cd peer; " + lua.clean, "export CCACHE_DIR=$N; " + throughCcache + lua.build},
		counts: func(l *lab, _ usage) string {
			return fmt.Sprintf("%d requests; %s steps ran", requestsOfEach(reads, usualRuns), l.sh("BOBR_HOME=$N bobr-cache stats --field misses"))
		},
	}
}

// memoryServer is all that ccache needs of HTTP storage.
type memoryServer struct{ values sync.Map }

func (s *memoryServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut {
		value, _ := io.ReadAll(r.Body)
		s.values.Store(r.URL.Path, value)
	} else if value, found := s.values.Load(r.URL.Path); found {
		_, _ = w.Write(value.([]byte))
	} else {
		http.NotFound(w, r)
	}
}

const (
	plainGoBuild  = "cd $SOURCE; go build ./..."
	cachedGoBuild = "cd $SOURCE; bobr-cache go build ./..."
)

// coldGoSeconds is the time of the only cold build, which takes minutes. Both rows start from the cache that it leaves.
var coldGoSeconds float64

// warmGo gives Go's own cache and bobr's the same entries: those of a cold build of this project.
func (l *lab) warmGo() {
	l.vars["GOCACHE"], l.vars["CGO_ENABLED"] = filepath.Join(*dataDir, "go-cache"), "0"
	if coldGoSeconds == 0 {
		l.sh("rm -rf $GOCACHE")
		settle(0)
		seconds := l.time(plainGoBuild)
		if l.err != nil {
			return
		}
		coldGoSeconds = seconds
	}
	puts, err := os.Create(filepath.Join(l.dir, "puts"))
	if err == nil {
		err = errors.Join(writePuts(puts, l.vars["GOCACHE"]), puts.Close())
	}
	l.check(err)
	l.sh("bobr-cache gocacheprog < puts > /dev/null; rm puts")
}

// writePuts writes the requests that would have stored the entries of a GOCACHE, in the order of their making.
func writePuts(out io.Writer, goCache string) error {
	type entry struct {
		action, output []byte
		size, made     int64
	}
	paths, _ := filepath.Glob(goCache + "/??/*-a") // the pattern is well formed
	entries := make([]entry, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if e := &entries[i]; err == nil {
			_, err = fmt.Sscanf(string(text), "v1 %x %x %d %d", &e.action, &e.output, &e.size, &e.made)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.made, b.made) })
	w := bufio.NewWriter(out)
	for i, e := range entries {
		body, err := os.ReadFile(fmt.Sprintf("%s/%x/%x-d", goCache, e.output[:1], e.output))
		if err != nil {
			return err
		}
		writePut(w, i+1, e.action, body)
	}
	return w.Flush()
}

func writePut(w *bufio.Writer, id int, action, body []byte) {
	line, _ := json.Marshal(map[string]any{"ID": id, "Command": "put", "ActionID": action, "BodySize": len(body)})
	fmt.Fprintf(w, "%s\n\n", line)
	if len(body) > 0 {
		fmt.Fprintf(w, "\"%s\"\n", base64.StdEncoding.EncodeToString(body))
	}
}

func warmGoRow() comparison {
	return comparison{
		id: "25a", work: "`go build ./...` of this project, warm", peerName: "Go's own cache", target: 1 / 1.3, runs: 3,
		setup: (*lab).warmGo, ours: side{run: cachedGoBuild}, peer: side{run: plainGoBuild},
	}
}

func remoteGoRow() comparison {
	const usualRuns = 2
	var reads *faulty.Injector
	return comparison{
		id: "25b", work: "the same on an empty machine, from S3 20 ms away", peerName: "a cold build", target: 10, runs: usualRuns,
		caveat: "the cold build is timed once; both sides have the modules' sources",
		setup: func(l *lab) {
			l.warmGo()
			reads = l.publishToTeam()
		},
		ours:  side{run: "export BOBR_HOME=$N GOCACHE=$N/go; " + cachedGoBuild},
		bound: func(*lab) float64 { return coldGoSeconds },
		counts: func(*lab, usage) string {
			return fmt.Sprintf("%d requests (target: at most 100)", requestsOfEach(reads, usualRuns))
		},
	}
}
