package model

import (
	"strings"
	"testing"
	"unicode/utf8"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

var replies = []struct{ body, output, usage string }{
	{`{"choices":[{"message":{"content":"hi"},"finish_reason":"length"}],"usage":{"prompt_tokens":10,"completion_tokens":0,
		"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":3},"cost":0.5}}`, `"hi"`,
		`{"cached_tokens":4,"cost":0.5,"finish_reason":"length","input_tokens":10,"latency_ms":0,"output_tokens":0,"reasoning_tokens":3}`},
	{`{"choices":[{"message":{"content":null},"finish_reason":null}],"usage":null}`, `null`, `{"latency_ms":0}`},
	{`{"usage":{"prompt_tokens":"7","completion_tokens":-1,"prompt_tokens_details":[]},"choices":[{"message":{"content":""}}]}`, `""`, `{"latency_ms":0}`},
	{`{"choices":[{"message":{"content":[{"type":"thinking"},{"text":"a"},{"text":"b"}]}}]}`, `"ab"`, `{"latency_ms":0}`},
	{`{"choices":[{"message":{"content":"cut \ud83d` + "\xf0" + `"}}]}`, "\"cut \uFFFD\uFFFD\"", `{"latency_ms":0}`},
	{`{"choices":[{"message":{"content":"\u0073k-test\/0123456789"},"finish_reason":"` + testKey + `"}]}`, `"[API key]"`, `{"finish_reason":"[API key]","latency_ms":0}`},
	{`{"choices":[{"message":{"content":"half"},"finish_reason":"error"}]}`, ``, `{"finish_reason":"error","latency_ms":0}`},
}

func TestReplies(t *testing.T) {
	for _, c := range replies {
		reply, err := (&Server{key: testKey}).parseReply([]byte(c.body))
		if err != nil || string(reply.Output) != c.output || string(reply.Usage.JSON()) != c.usage {
			t.Errorf("%s\ngives %s, %s, %v", c.body, reply.Output, reply.Usage.JSON(), err)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, c := range replies {
		f.Add([]byte(c.body))
	}
	f.Add([]byte(`[{"error":{"message":"` + testKey + `","code":401}}]`))
	server := &Server{key: testKey}
	f.Fuzz(func(t *testing.T, body []byte) {
		if said := server.quote(parseComplaint(body).message); !utf8.ValidString(said) || strings.Contains(said, testKey) {
			t.Fatalf("the complaint is %q", said)
		}
		reply, err := server.parseReply(body)
		if err != nil {
			return
		}
		if _, err := canon.Parse(reply.Output); (err == nil) == (reply.Err != nil) {
			t.Fatalf("output %q with error %v", reply.Output, reply.Err)
		}
		reply.Usage.Cost = (&Price{maxPrice, maxPrice, maxPrice}).cost(reply.Usage)
		if printed := string(reply.Output) + string(reply.Usage.JSON()); strings.Contains(printed, testKey) {
			t.Fatalf("the key is in %s", printed)
		}
	})
}

func TestAStandInKeyChangesNoAnswer(t *testing.T) {
	for _, key := range []string{"", "1", "ollama", "anything"} {
		if got := (&Server{key: key}).redact("1 ollama anything"); got != "1 ollama anything" {
			t.Errorf("with the key %q: %q", key, got)
		}
	}
}

func TestCachedInputHasItsOwnPrice(t *testing.T) {
	usage := &Usage{InputTokens: new(int64(1000)), CachedTokens: new(int64(400)), OutputTokens: new(int64(100))}
	for text, want := range map[string]float64{"0.15,0.60": 0.00021, "0.15, 0.60, 0.015": 0.000156} {
		price, err := ParsePrice(text)
		if err != nil || *price.cost(usage) != want {
			t.Errorf("%s: %v, %v", text, price, err)
		}
	}
}

// NewServer connects to nothing, so these addresses are only read.
func TestWhereAKeyMayGo(t *testing.T) {
	for _, c := range []struct{ base, key, want string }{
		{"", testKey, "https://api.openai.com/v1/chat/completions"},
		{"http://localhost:1/v1/", testKey + "\n", "http://localhost:1/v1/chat/completions"},
		{"http://[::1]:1", testKey, "http://[::1]:1/chat/completions"},
		{"http://models.invalid/v1", "", "http://models.invalid/v1/chat/completions"},
		{"", "", "nothing was sent"},
		{"http://models.invalid/v1", testKey, "unencrypted"},
		{"http://localhost.invalid/v1", testKey, "unencrypted"},
		{"localhost:8000/v1", "", "not an http"},
		{"https://u:p@models.invalid", "", "password"},
		{"https://models.invalid?key=" + testKey, "", "query"},
		{"", testKey + " x", "a space"},
	} {
		server, err := NewServer(c.base, c.key)
		if err == nil && server.URL() != c.want {
			t.Errorf("%q gives %s, want %s", c.base, server.URL(), c.want)
		}
		if err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error()+fault.HintOf(err), testKey)) {
			t.Errorf("%q gives %v, want %s", c.base, err, c.want)
		}
	}
}
