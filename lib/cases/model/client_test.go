package model

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

const testKey = "sk-test/0123456789"

func testClient(t *testing.T, url string, limits Limits) *Client {
	t.Helper()
	server, err := NewServer(url, testKey)
	if err != nil {
		t.Fatal(err)
	}
	limits.Jobs = max(limits.Jobs, 1)
	if limits.Timeout == 0 {
		limits.Timeout = time.Minute
	}
	return NewClient(server, limits)
}

func ask(ctx context.Context, client *Client, question string) (Reply, error) {
	request, err := (&Prompt{Model: "m"}).Request(canon.MustMarshal(map[string]string{"input": question}))
	if err != nil {
		return Reply{}, err
	}
	return client.Complete(ctx, request)
}

func casesBegun(client *Client) int {
	client.health.mu.Lock()
	defer client.health.mu.Unlock()
	return client.health.cases
}

// askAll asks n numbered questions, sends none until all have begun, and counts the outcomes.
func askAll(t *testing.T, client *Client, n int, format string) (answered, failed int, stop error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var mu sync.Mutex
	var calls sync.WaitGroup
	all := casesBegun(client) + n
	client.gate.turn <- struct{}{}
	for i := range n {
		calls.Go(func() {
			reply, err := ask(ctx, client, fmt.Sprintf(format, i))
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil && reply.Err == nil:
				answered++
			case err == nil:
				failed++
			case stop == nil:
				stop = err
				cancel()
			}
		})
	}
	testkit.Await(t, "every case to begin", func() bool { return casesBegun(client) == all })
	<-client.gate.turn
	calls.Wait()
	return answered, failed, stop
}

func always(response chat.Response) chat.Config {
	return chat.Config{Script: func(_ chat.Call, r *chat.Response) { *r = response }}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	for _, mark := range []string{"[status 408 x1]", "[status 409 x1]", "[status 429 x1]", "[status 500 x1]", "[status 529 x1]", "[break x1]"} {
		t.Run(mark, func(t *testing.T) {
			t.Parallel()
			server := chat.New(t, chat.Config{})
			reply, err := ask(t.Context(), testClient(t, server.URL, Limits{Retries: 1}), mark)
			if err != nil || reply.Output.Text() != mark || server.Stats().Requests != 2 {
				t.Errorf("got %+v, %v after %d requests", reply, err, server.Stats().Requests)
			}
		})
	}
}

func TestWhatEachResponseLeadsTo(t *testing.T) {
	for name, c := range map[string]struct {
		response chat.Response
		requests int
		stop     fault.Kind // "" for an error of the case
		message  string
	}{
		"400":           {chat.Response{Status: 400, Text: "bad\n" + testKey}, 1, "", "HTTP 400 Bad Request: bad [API key]"},
		"500":           {chat.Response{Status: 500}, 2, "", "tried 2 times"},
		"401":           {chat.Response{Status: 401, Text: testKey}, 1, fault.Unauthorized, "[API key]"},
		"escaped key":   {chat.Response{Status: 401, Body: `{"detail":"sk-test\/0123456789"}`}, 1, fault.Unauthorized, "[API key]"},
		"key at a cut":  {chat.Response{Status: 401, Text: strings.Repeat("x", maxQuoteBytes-12) + testKey + testKey}, 1, fault.Unauthorized, "x[API"},
		"403 page":      {chat.Response{Status: 403, Body: "<html>" + testKey}, 1, fault.Unauthorized, "403"},
		"404":           {chat.Response{Status: 404, Body: "no route"}, 1, fault.Missing, "no route"},
		"quota":         {chat.Response{Status: 429, Code: "insufficient_quota", Text: "pay"}, 1, fault.Unauthorized, "pay"},
		"model as 400":  {chat.Response{Status: 400, Code: "model_not_found"}, 1, fault.Missing, "400"},
		"never fits":    {chat.Response{Status: 429, Text: "Request too large for m"}, 1, "", "too large"},
		"a page":        {chat.Response{Status: 200, Body: "<html>"}, 1, "", "not a chat completion"},
		"error in 200":  {chat.Response{Status: 200, Body: `{"error":{"code":502,"message":"upstream"}}`}, 2, "", "upstream"},
		"broken JSON":   {chat.Response{Status: 200, Body: `{"choices":[`}, 2, "", "broken JSON"},
		"long text":     {chat.Response{Status: 200, Text: strings.Repeat("a", MaxOutputBytes)}, 1, "", "1 MiB"},
		"long response": {chat.Response{Status: 200, Body: strings.Repeat(" ", MaxReplyBytes+1)}, 1, "", "4 MiB"},
		"long refusal":  {chat.Response{Status: 401, Body: strings.Repeat(" ", MaxReplyBytes+1)}, 1, fault.Unauthorized, "401"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := chat.New(t, always(c.response))
			reply, err := ask(t.Context(), testClient(t, server.URL, Limits{Retries: 1}), "q")
			if (err != nil) != (c.stop != "") || err != nil && fault.KindOf(err) != c.stop {
				t.Fatalf("stopped with %v, want %q", err, c.stop)
			}
			text := fmt.Sprint(err, reply.Err)
			if !strings.Contains(text, c.message) || strings.Contains(text, "sk-test") || reply.Output != nil {
				t.Errorf("got %q and output %.20s, want %q", text, reply.Output, c.message)
			}
			if got := server.Stats().Requests; got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
		})
	}
}

func TestAHungCallTimesOut(t *testing.T) {
	t.Parallel()
	server := chat.New(t, chat.Config{})
	reply, err := ask(t.Context(), testClient(t, server.URL, Limits{Retries: 6, Timeout: 50 * time.Millisecond}), "[hang]")
	if err != nil || !strings.Contains(fmt.Sprint(reply.Err), "no reply within --timeout 50ms (tried 3 times)") {
		t.Errorf("got %v, %v", reply.Err, err)
	}
}

func TestTheServersPauseIsKept(t *testing.T) {
	for name, header := range map[string]func() http.Header{
		"milliseconds": func() http.Header { return http.Header{"Retry-After-Ms": {"1000.5"}, "Retry-After": {"3600"}} },
		"seconds":      func() http.Header { return http.Header{"Retry-After": {"1"}} },
		"date": func() http.Header {
			return http.Header{"Retry-After": {time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat)}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := chat.New(t, chat.Config{Script: func(_ chat.Call, r *chat.Response) { r.Header = header() }})
			started := time.Now()
			reply, err := ask(t.Context(), testClient(t, server.URL, Limits{}), "[status 429 x1]")
			if took := time.Since(started); err != nil || reply.Err != nil || took < time.Second {
				t.Errorf("got %v, %v after %v", reply.Err, err, took)
			}
		})
	}
}

func TestThrottlingFailsNoCase(t *testing.T) {
	t.Parallel()
	server := chat.New(t, chat.Config{MaxInFlight: 6, Latency: 10 * time.Millisecond})
	answered, _, stop := askAll(t, testClient(t, server.URL, Limits{Jobs: 128}), 400, "%d")
	if stats := server.Stats(); answered != 400 || stop != nil || stats.Repeated > 0 || stats.Throttled > 200 {
		t.Errorf("%d answered, %v, %+v", answered, stop, stats)
	}
}

func TestAFaultOfEveryCaseStopsEarly(t *testing.T) {
	for name, c := range map[string]struct {
		config   chat.Config
		requests int
		message  string
	}{
		"key":       {chat.Config{Key: "another"}, 16, "HTTP 401"},
		"model":     {chat.Config{Replies: chat.Replies{}}, 16, "`m` does not exist"},
		"parameter": {always(chat.Response{Status: 400, Text: "unknown parameter"}), 64, "all failed alike: HTTP 400 Bad Request: unknown parameter"},
		"outage":    {always(chat.Response{Status: 503, Header: http.Header{"Retry-After": {"1"}}}), 128, "HTTP 503"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := chat.New(t, c.config)
			_, failed, stop := askAll(t, testClient(t, server.URL, Limits{Jobs: 64, Retries: 1}), 64, "%d")
			if got := server.Stats().Requests; failed > 0 || got > c.requests || !strings.Contains(fmt.Sprint(stop), c.message) {
				t.Errorf("%d requests, %d errors, stopped with %v", got, failed, stop)
			}
		})
	}
}

func TestCasesRefusedOneByOneAreErrorsUntilTheStop(t *testing.T) {
	server := chat.New(t, always(chat.Response{Status: 400, Text: "unknown parameter"}))
	client := testClient(t, server.URL, Limits{Jobs: 64})
	for number := 1; number < firstCases; number++ {
		if reply, err := ask(t.Context(), client, "q"); err != nil || reply.Err == nil {
			t.Fatalf("case %d: its error is %v, and the stop %v", number, reply.Err, err)
		}
	}
	if _, err := ask(t.Context(), client, "q"); !strings.Contains(fmt.Sprint(err), "all failed alike") {
		t.Errorf("stopped with %v", err)
	}
}

func TestRefusalsOfSingleCasesStopNothing(t *testing.T) {
	server := chat.New(t, always(chat.Response{Status: 400, Code: "context_length_exceeded"}))
	if _, failed, stop := askAll(t, testClient(t, server.URL, Limits{Jobs: 64}), 20, "%d"); failed != 20 || stop != nil {
		t.Errorf("cases that are too long: %d errors, %v", failed, stop)
	}
	client := testClient(t, chat.New(t, chat.Config{}).URL, Limits{Jobs: 64})
	if _, err := ask(t.Context(), client, "first"); err != nil {
		t.Fatal(err)
	}
	if _, failed, stop := askAll(t, client, 20, "[status 400] %d"); failed != 20 || stop != nil {
		t.Errorf("after a reply: %d errors, %v", failed, stop)
	}
}

func TestAServerThatIsDownIsNoCasesError(t *testing.T) {
	t.Parallel()
	if _, err := ask(t.Context(), testClient(t, testkit.Down(t), Limits{Retries: 6}), "q"); fault.KindOf(err) != fault.Transient {
		t.Errorf("got %v", err)
	}
	plain := chat.New(t, chat.Config{})
	if _, err := ask(t.Context(), testClient(t, strings.Replace(plain.URL, "http", "https", 1), Limits{}), "q"); fault.KindOf(err) != fault.Invalid {
		t.Errorf("https to a plain server: got %v", err)
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := chat.New(t, chat.Config{})
	server := chat.New(t, chat.Config{Key: testKey, Script: func(call chat.Call, r *chat.Response) {
		if call.Try == 1 {
			r.Status, r.Header = http.StatusTemporaryRedirect, http.Header{"Location": {call.Question}}
		}
	}})
	client := testClient(t, server.URL, Limits{})
	if reply, err := ask(t.Context(), client, "/v1/chat/completions"); err != nil || reply.Err != nil {
		t.Errorf("on the same server: %v, %v", reply.Err, err)
	}
	_, err := ask(t.Context(), client, other.URL+"/chat/completions/"+testKey)
	if text := fmt.Sprint(err); !strings.Contains(text, "another server") || strings.Contains(text, testKey) || other.Stats().Connections > 0 {
		t.Errorf("got %v, and the other server saw %+v", err, other.Stats())
	}
}

func TestMaxCostIsPassedByAtMostOneCall(t *testing.T) {
	server := chat.New(t, chat.Config{})
	limits := Limits{Jobs: 64, Price: &Price{Input: 1e6, Output: 1e6}, MaxCost: 21} // $2 a call
	answered, failed, stop := askAll(t, testClient(t, server.URL, limits), 100, "%04d")
	if answered != 11 || failed != 0 || server.Stats().Requests != 11 || !strings.Contains(fmt.Sprint(stop), "$22 is spent") {
		t.Errorf("%d answered, %d failed, %v, %+v", answered, failed, stop, server.Stats())
	}
	silent := chat.New(t, always(chat.Response{Status: 200, NoUsage: true}))
	if answered, _, stop := askAll(t, testClient(t, silent.URL, limits), 100, "%d"); answered != 1 || fault.KindOf(stop) != fault.Unsupported {
		t.Errorf("without usage: %d answered, %v", answered, stop)
	}
}

func TestConnectionsAreReused(t *testing.T) {
	server := chat.New(t, chat.Config{})
	client := testClient(t, server.URL, Limits{})
	answered, _, stop := askAll(t, client, 50, "%d")
	if stats := server.Stats(); answered != 50 || stats.Peak != 1 || stats.Connections > 10 {
		t.Errorf("%d answered, %v, %+v", answered, stop, stats)
	}
}
