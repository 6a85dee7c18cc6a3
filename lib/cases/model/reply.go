package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
)

const (
	// MaxReplyBytes is the limit on the body of a response.
	MaxReplyBytes = 4 << 20
	// MaxOutputBytes is the limit on a reply's text as JSON: the most that a run stores.
	MaxOutputBytes = 1 << 20

	maxFinishReasonBytes = 64
)

// Reply is the outcome of the call for one case.
type Reply struct {
	Output canon.Value // the text, or null; absent with an Err
	Usage  *Usage      // nil if the server completed nothing
	Err    error       // why this case has no output
}

// Usage is what a call took. What the server left out is nil or "".
type Usage struct {
	InputTokens     *int64   `json:"input_tokens,omitempty"`
	OutputTokens    *int64   `json:"output_tokens,omitempty"`
	CachedTokens    *int64   `json:"cached_tokens,omitempty"`
	ReasoningTokens *int64   `json:"reasoning_tokens,omitempty"`
	LatencyMS       int64    `json:"latency_ms"`
	FinishReason    string   `json:"finish_reason,omitempty"`
	Cost            *float64 `json:"cost,omitempty"` // in dollars
}

// JSON returns the usage as it is printed, or nil for none.
func (u *Usage) JSON() canon.Value {
	if u == nil {
		return nil
	}
	return canon.MustMarshal(u)
}

// valueOf returns what p points to, or zero.
func valueOf[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// completion is the part of a chat completion that is kept. Compatible servers differ in the types
// of these members, and an odd one must not cost the reply, so the loose ones are `any`.
type completion struct {
	Choices []struct {
		Message *struct {
			Content any `json:"content"`
		} `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Input        any `json:"prompt_tokens"`
		Output       any `json:"completion_tokens"`
		Cost         any `json:"cost"`
		InputDetails struct {
			Cached any `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		OutputDetails struct {
			Reasoning any `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	} `json:"usage"`
}

var (
	errNoCompletion = errors.New("the response is not a chat completion")
	errBrokenJSON   = errors.New("the response is broken JSON")
)

// parseReply reads the body of a successful response. encoding/json repairs the invalid UTF-8
// that a reply cut off within a character has.
func (s *Server) parseReply(body []byte) (Reply, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return Reply{}, errNoCompletion
	}
	var c completion
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &c)); broken {
		return Reply{}, errBrokenJSON
	}
	if len(c.Choices) == 0 || c.Choices[0].Message == nil {
		return Reply{}, errNoCompletion
	}
	choice := c.Choices[0]
	reply := Reply{Usage: &Usage{
		InputTokens:     amount[int64](c.Usage.Input),
		OutputTokens:    amount[int64](c.Usage.Output),
		CachedTokens:    amount[int64](c.Usage.InputDetails.Cached),
		ReasoningTokens: amount[int64](c.Usage.OutputDetails.Reasoning),
		Cost:            amount[float64](c.Usage.Cost),
		FinishReason:    filter.Cut(s.redact(choice.FinishReason), maxFinishReasonBytes),
	}}
	if choice.FinishReason == "error" { // how gateways report a model that failed midway
		reply.Err = errors.New("the server failed while it wrote the reply")
		return reply, nil
	}
	reply.Output, reply.Err = s.output(choice.Message.Content)
	return reply, nil
}

// output accepts content as null, a string, or a list of parts, whose texts are joined.
func (s *Server) output(content any) (canon.Value, error) {
	var text strings.Builder
	switch content := content.(type) {
	case nil:
		return canon.Value("null"), nil
	case string:
		text.WriteString(content)
	case []any:
		for _, part := range content {
			members, _ := part.(map[string]any)
			piece, _ := members["text"].(string)
			text.WriteString(piece)
		}
	default:
		return nil, errors.New("the reply's content is not text")
	}
	output := canon.String(s.redact(text.String()))
	if len(output) > MaxOutputBytes {
		return nil, fmt.Errorf("the reply's text is longer than %d MiB", MaxOutputBytes>>20)
	}
	return output, nil
}

// amount returns a count or a cost, or nil for anything that cannot be one.
func amount[T int64 | float64](v any) *T {
	const most = 1e12
	if number, ok := v.(float64); ok && number >= 0 && number <= most {
		return new(T(number))
	}
	return nil
}

// complaint is what the body of a failed response says.
type complaint struct {
	message string
	code    string
	status  int // some gateways answer 200, and put the status here
}

// parseComplaint reads OpenAI's {"error": {"message": …}}, and the usual variations of it.
func parseComplaint(body []byte) (c complaint) {
	var document any
	if json.Unmarshal(body, &document) != nil {
		if !bytes.ContainsAny(body, "<{") { // plain text; a page would only be noise
			c.message = string(body)
		}
		return c
	}
	if several, ok := document.([]any); ok && len(several) > 0 {
		document = several[0]
	}
	members, _ := document.(map[string]any)
	if inner, ok := members["error"].(map[string]any); ok {
		members = inner
	}
	text := func(name string) string {
		value, _ := members[name].(string)
		return value
	}
	status, _ := members["code"].(float64)
	return complaint{cmp.Or(text("message"), text("error"), text("detail")), cmp.Or(text("code"), text("type")), int(status)}
}
