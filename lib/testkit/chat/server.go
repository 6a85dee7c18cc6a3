// Package chat is an OpenAI-compatible chat server for tests, benchmarks and the demo. It listens
// on loopback only, replays given replies, counts its calls, and misbehaves on request.
package chat

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Config says how a server behaves. With the zero value, every model repeats the question at once.
type Config struct {
	Replies Replies // when set, another model gets 404 and another question 400
	Key     string  // when set, another key gets a 401 that quotes it, as careless servers do

	Latency     time.Duration
	SlowEvery   int // every SlowEvery-th call takes SlowLatency instead
	SlowLatency time.Duration

	MaxInFlight int    // when set, calls above it get 429
	RetryAfter  string // the Retry-After header of those

	// Script may change the response to a call that was let in. It runs concurrently, and may block.
	Script func(Call, *Response)
}

// Call is one request for a completion.
type Call struct {
	Model    string
	Question string // the last message
	Try      int    // how often this question has been let in, from 1
	Number   int    // among all calls that were let in, from 1
	Body     []byte
	Header   http.Header
	Gone     <-chan struct{} // closed when the client hangs up
}

// Stats is what a server has seen. GET /stats returns it as JSON.
type Stats struct {
	Requests    int           `json:"requests"`
	Throttled   int           `json:"throttled"` // requests refused for MaxInFlight
	Calls       int           `json:"calls"`     // requests that had the right key and were not throttled
	Answered    int           `json:"answered"`  // calls whose whole completion was sent
	Repeated    int           `json:"repeated"`  // calls for a question that had been asked before
	InFlight    int           `json:"in_flight"`
	Peak        int           `json:"peak"` // the most calls in flight at once
	Connections int           `json:"connections"`
	Busy        time.Duration `json:"busy_ns"` // the sum of the calls' durations
}

// Server is a running chat server.
type Server struct {
	URL string // the base URL, ending in /v1

	config Config
	http   *httptest.Server

	mu      sync.Mutex
	changed *sync.Cond
	stats   Stats
	asked   map[string]int
}

// Start starts a server on a free port. The caller must close it.
func Start(config Config) *Server {
	s := &Server{config: config, asked: map[string]int{}}
	s.changed = sync.NewCond(&s.mu)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.complete)
	routes.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, s.Stats()) })
	s.http = httptest.NewUnstartedServer(routes)
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.update(func() { s.stats.Connections++ })
		}
	}
	s.http.Start()
	s.URL = s.http.URL + "/v1"
	return s
}

// New starts a server that is closed when the test ends.
func New(t testing.TB, config Config) *Server {
	s := Start(config)
	t.Cleanup(s.Close)
	return s
}

// Close ends the calls in flight and stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Env returns the variables that lead bobr-ask to the server.
func (s *Server) Env() []string {
	return []string{"OPENAI_BASE_URL=" + s.URL, "OPENAI_API_KEY=" + s.config.Key}
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Asked returns the number of calls for each question.
func (s *Server) Asked() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.asked)
}

// Await blocks until the counts satisfy reached.
func (s *Server) Await(reached func(Stats) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !reached(s.stats) {
		s.changed.Wait()
	}
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	s.update(func() { s.stats.Requests++ })
	call, err := readCall(r)
	if err != nil {
		Response{Status: http.StatusBadRequest, Text: err.Error()}.write(w, call)
		return
	}
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if s.config.Key != "" && key != s.config.Key {
		Response{Status: http.StatusUnauthorized, Code: "invalid_api_key", Text: "Incorrect API key provided: " + key}.write(w, call)
		return
	}
	if !s.admit(&call) {
		if s.config.RetryAfter != "" {
			w.Header().Set("Retry-After", s.config.RetryAfter)
		}
		Response{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded", Text: "too many calls at once"}.write(w, call)
		return
	}
	started := time.Now()
	response := s.respond(call)
	waited := response.wait(call.Gone)
	// The call is counted out before the client can see its reply and send the next.
	s.update(func() {
		s.stats.InFlight--
		s.stats.Busy += time.Since(started)
		if waited && response.Status == http.StatusOK && !response.Break {
			s.stats.Answered++
		}
	})
	if waited {
		response.write(w, call)
	}
}

func readCall(r *http.Request) (Call, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Call{}, err
	}
	var request struct {
		Model    string
		Messages []struct{ Content any }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return Call{}, err
	}
	if len(request.Messages) == 0 {
		return Call{}, fmt.Errorf("the request for %q has no messages", request.Model)
	}
	question := fmt.Sprint(request.Messages[len(request.Messages)-1].Content)
	return Call{Model: request.Model, Question: question, Body: body, Header: r.Header, Gone: r.Context().Done()}, nil
}

// admit numbers the call, unless too many are in flight.
func (s *Server) admit(call *Call) (admitted bool) {
	s.update(func() {
		if s.config.MaxInFlight > 0 && s.stats.InFlight >= s.config.MaxInFlight {
			s.stats.Throttled++
			return
		}
		admitted = true
		s.stats.Calls++
		s.stats.InFlight++
		s.stats.Peak = max(s.stats.Peak, s.stats.InFlight)
		s.asked[call.Question]++
		call.Number, call.Try = s.stats.Calls, s.asked[call.Question]
		if call.Try > 1 {
			s.stats.Repeated++
		}
	})
	return admitted
}

func (s *Server) respond(call Call) Response {
	response := s.config.Replies.find(call)
	response.Delay = s.config.Latency
	if s.config.SlowEvery > 0 && call.Number%s.config.SlowEvery == 0 {
		response.Delay = s.config.SlowLatency
	}
	response.applyMarks(call)
	if s.config.Script != nil {
		s.config.Script(call, &response)
	}
	return response
}
