package gocache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/storage"
	"bobr/lib/fault"
)

// spell writes a request as the go command does.
func spell(command, name, body string) string {
	id := sha256.Sum256([]byte(name))
	line, _ := json.Marshal(request{ID: 1, Command: command, ActionID: id[:], BodySize: int64(len(body))})
	if body == "" {
		return string(line) + "\n\n"
	}
	return fmt.Sprintf("%s\n\n%q\n", line, base64.StdEncoding.EncodeToString([]byte(body)))
}

// start returns a function that sends a request and waits for its response.
func start(t *testing.T, storeDir string) func(string) response {
	t.Setenv("GOCACHE", "")
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- Serve(context.Background(), &cache.Cache{Store: storage.Store{Dir: storeDir, MaxSize: storage.DefaultMaxSize}}, in, out)
	}()
	t.Cleanup(func() {
		if err := errors.Join(toServer.Close(), <-done); err != nil {
			t.Error(err)
		}
	})
	responses := json.NewDecoder(fromServer)
	receive := func() (r response) {
		if err := responses.Decode(&r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	receive()
	return func(text string) response {
		_, _ = io.WriteString(toServer, text)
		return receive()
	}
}

func TestWhatIsPutIsGotWithOrWithoutAStore(t *testing.T) {
	for name, dir := range map[string]string{"with": filepath.Join(t.TempDir(), "store"), "without": os.DevNull + "/store"} {
		t.Run(name, func(t *testing.T) {
			temp := t.TempDir()
			t.Setenv("GOTMPDIR", temp)
			ask := start(t, dir)
			for _, body := range []string{"", "a", "ab", strings.Repeat("abc", 100_000), "fsobj:dir:v1\x00 poses as a directory"} {
				if r := ask(spell("get", body, "")); !r.Miss {
					t.Errorf("a first get: %+v", r)
				}
				put, got := ask(spell("put", body, body)), ask(spell("get", body, ""))
				id := sha256.Sum256([]byte(body))
				content, err := os.ReadFile(got.DiskPath)
				if err != nil || string(content) != body || put.DiskPath != got.DiskPath || got.Size != int64(len(body)) || !bytes.Equal(got.OutputID, id[:]) {
					t.Errorf("%.20q: put %+v, got %+v, %v", body, put, got, err)
				}
			}
			for _, text := range []string{spell("get2", "", "a body"), `{"ID":1,"Command":"get","ActionID":"AA=="}` + "\n"} {
				if r := ask(text); r.Err == "" {
					t.Errorf("%s: %+v", text, r)
				}
			}
			ask(spell("close", "", ""))
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestBrokenProtocol(t *testing.T) {
	for input, want := range map[string]string{
		"\n\nhello\n":                         "stdin:3: not a request",
		strings.Repeat("x", 1<<20):            "longer than 64 KiB",
		`{"BodySize":-1}`:                     "BodySize",
		`{"BodySize":17179869185}`:            "16 GiB",
		`{"BodySize":17179869184}` + "\n\n\"": "the body is not",
		`{"BodySize":3}` + "\n\n":             "is missing",
		`{"BodySize":3}` + "\n\n\"YQ==\"\n":   "the body is not 3 bytes",
		`{"BodySize":1}` + "\n\n\"YQ==YQ==\"": "the body is not 1 bytes",
	} {
		_, err := readAll(strings.NewReader(input))
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", input, err, want)
		}
	}
}

// readAll returns each body, and fails on one of another size than its request gives.
func readAll(in io.Reader) (bodies []string, _ error) {
	r := newRequests(in)
	for {
		var body strings.Builder
		q, err := r.next()
		if err == nil {
			err = r.copyBody(&body, q.BodySize)
		}
		if err != nil {
			return bodies, err
		}
		if int64(body.Len()) != q.BodySize {
			return bodies, fmt.Errorf("a body of %d bytes for %+v", body.Len(), q)
		}
		bodies = append(bodies, body.String())
	}
}

// Any bytes are requests or are refused as invalid, and any bytes arrive whole as a body.
func FuzzRequests(f *testing.F) {
	f.Add(spell("put", "a", "body") + spell("get", "a", "") + spell("close", "", ""))
	f.Add(`{"BodySize":4}` + "\n\"\n\n\n\"")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readAll(strings.NewReader(text)); !errors.Is(err, io.EOF) && !errors.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		bodies, err := readAll(strings.NewReader(spell("put", "", text) + spell("get", "", "")))
		if !errors.Is(err, io.EOF) || len(bodies) != 2 || bodies[0] != text {
			t.Fatalf("%q arrived as %q: %v", text, bodies, err)
		}
	})
}
