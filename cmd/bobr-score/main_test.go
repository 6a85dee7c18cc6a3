package main

import (
	"regexp"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

// The judge of these scripts replies with what the submission has after "say:".
func TestScripts(t *testing.T) {
	dictated := regexp.MustCompile(`say: (.*)`)
	config := chat.Config{Script: func(call chat.Call, r *chat.Response) {
		if match := dictated.FindStringSubmatch(call.Question); match != nil {
			r.Text = match[1]
		}
	}}
	testkit.Scripts(t, chat.Params(config), "bobr-score")
}
