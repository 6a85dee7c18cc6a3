package chat

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Response is what a call gets.
type Response struct {
	Status int
	Text   string // the content, or the message of an error
	Code   string // the code of an error
	Header http.Header
	Body   string // when set, it is sent in place of the JSON

	Delay   time.Duration
	Hang    bool // wait until the client hangs up
	Break   bool // close the connection halfway through the body
	CutOff  bool // finish_reason is "length"
	Null    bool // content is null
	NoUsage bool
}

var mark = regexp.MustCompile(`\[(status|size|delay|hang|break|length|null)(?: (\d+))?(?: x(\d+))?\]`)

// applyMarks lets a question choose its own fault, for tests in shell: [status 500], [size BYTES],
// [delay MS], [hang], [break], [length] or [null]. With x2, as in [status 500 x2], only the first two tries have it.
func (r *Response) applyMarks(call Call) {
	for _, m := range mark.FindAllStringSubmatch(call.Question, -1) {
		n, _ := strconv.Atoi(m[2]) // 0 when absent
		tries, _ := strconv.Atoi(m[3])
		if tries > 0 && call.Try > tries {
			continue
		}
		switch m[1] {
		case "status":
			r.Status, r.Text = n, "a failure on request"
		case "size":
			r.Text = strings.Repeat(" ", max(0, n-len(r.Text))) + r.Text
		case "delay":
			r.Delay = time.Duration(n) * time.Millisecond
		case "hang":
			r.Hang = true
		case "break":
			r.Break = true
		case "length":
			r.CutOff = true
		case "null":
			r.Null = true
		}
	}
}

// wait reports whether the client is still there after the delay.
func (r Response) wait(gone <-chan struct{}) bool {
	var elapsed <-chan time.Time
	if !r.Hang {
		elapsed = time.After(r.Delay)
	}
	select {
	case <-elapsed:
		return true
	case <-gone:
		return false
	}
}

type object = map[string]any

// Tokens is how the server counts: a token is four bytes, rounded up.
func Tokens(text string) int { return (len(text) + 3) / 4 }

func (r Response) write(w http.ResponseWriter, call Call) {
	maps.Copy(w.Header(), r.Header)
	switch {
	case r.Break:
		w.Header().Set("Content-Length", "100")
		_, _ = w.Write([]byte(`{"choices":`)) // net/http closes the connection after a short body
	case r.Body != "":
		w.WriteHeader(r.Status)
		_, _ = w.Write([]byte(r.Body)) // the client may have gone
	case r.Status != http.StatusOK:
		writeJSON(w, r.Status, object{"error": object{"message": r.Text, "type": cmp.Or(r.Code, "error"), "code": r.Code}})
	default:
		writeJSON(w, r.Status, r.completion(call))
	}
}

func (r Response) completion(call Call) object {
	message := object{"role": "assistant", "content": r.Text}
	if r.Null {
		message["content"] = nil
	}
	choice := object{"index": 0, "message": message, "finish_reason": "stop"}
	if r.CutOff {
		choice["finish_reason"] = "length"
	}
	completion := object{"id": "chatcmpl-" + strconv.Itoa(call.Number), "object": "chat.completion", "model": call.Model, "choices": []object{choice}}
	if !r.NoUsage {
		in, out := Tokens(call.Question), Tokens(r.Text)
		completion["usage"] = object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
	}
	return completion
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the client may have gone
}
