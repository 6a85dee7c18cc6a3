package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// ErrNoInput is the error of a case whose input is null or blank: there is nothing to ask.
var ErrNoInput = errors.New("the case's input is empty")

// Prompt turns cases into the bodies of requests.
type Prompt struct {
	Model  string
	System *Template // nil for no system message
	User   *Template // nil to send the case's input
	Params map[string]canon.Value
}

// ParseParams reads NAME=JSON pairs.
func ParseParams(pairs []string) (map[string]canon.Value, error) {
	params := map[string]canon.Value{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fault.Usage.Errorf("--param takes NAME=JSON, such as temperature=0")
		}
		value, err := canon.Parse([]byte(text))
		switch {
		case err != nil:
			return nil, fault.Usage.Errorf("--param %s: the value is not JSON", name).WithHint(`a string needs its quotes: --param '%s="text"'`, name)
		case name == "model" || name == "messages":
			return nil, fault.Usage.Errorf("--param cannot set %s", name).WithHint("use --model, --prompt and --system")
		case name == "stream" && string(value) != "false":
			return nil, fault.Usage.Errorf("--param stream: replies are read whole")
		case name == "n" && string(value) != "1":
			return nil, fault.Usage.Errorf("--param n: only one reply to a call is kept").WithHint("for several samples, use bobr-runplan create --repeat")
		}
		params[name] = value
	}
	return params, nil
}

// Check refuses a prompt in another template language, and warns of one that ignores the case.
func (p *Prompt) Check(ctx context.Context) error {
	if p.User == nil || !p.User.constant() || !p.System.constant() {
		return nil
	}
	if field := placeholder.FindString(p.User.parsed.Root.String()); field != "" {
		return fault.Invalid.Errorf("the prompt's %s would be sent as it stands", field).WithHint(templateHint)
	}
	observe.Warnf(ctx, "the prompt names no field, so every case gets the same request; %s", templateHint)
	return nil
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request returns the request for a case. Templates also see the further fields.
func (p *Prompt) Request(source canon.Value, further ...filter.Field) (canon.Value, error) {
	var messages []any
	if p.System != nil {
		text, err := p.System.Render(source, further...)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message{"system", text})
	}
	conversation, err := p.conversation(source, further)
	if err != nil {
		return nil, err
	}
	body := map[string]canon.Value{}
	maps.Copy(body, p.Params)
	body["model"], err = canon.Marshal(p.Model)
	if err != nil {
		return nil, fmt.Errorf("--model: %w", err)
	}
	body["messages"], err = canon.Marshal(append(messages, conversation...))
	if err != nil {
		return nil, err
	}
	return canon.Marshal(body)
}

func (p *Prompt) conversation(source canon.Value, further []filter.Field) ([]any, error) {
	if p.User != nil {
		text, err := p.User.Render(source, further...)
		return []any{message{"user", text}}, err
	}
	input := source.Get("input")
	if input == nil {
		return nil, fault.Invalid.Errorf("the case has no input").
			WithHint("it has %s; name one in --prompt, as in '{{.question}}', or map the columns with bobr-ingest convert --input", fieldList(source))
	}
	if turns := turnsOf(input); turns != nil {
		return turns, nil
	}
	text := InputText(input)
	if input.Kind() == canon.Null || strings.TrimSpace(text) == "" {
		return nil, ErrNoInput
	}
	return []any{message{"user", text}}, nil
}

// turnsOf returns the elements of a list of chat messages, and nil for any other value.
func turnsOf(input canon.Value) (turns []any) {
	for _, turn := range input.Elements() {
		if turn.Get("role").Kind() != canon.Text || turn.Get("content") == nil && turn.Get("tool_calls") == nil {
			return nil
		}
		turns = append(turns, turn)
	}
	return turns
}

// InputText writes an input for a model to read: an object as "name: value" lines, and the rest as Text does.
func InputText(input canon.Value) string {
	if input.Kind() != canon.Object {
		return Text(input)
	}
	var lines []string
	for name, value := range input.Members() {
		lines = append(lines, string(name)+": "+Text(value))
	}
	return strings.Join(lines, "\n")
}

// Text returns the text of a string, and any other value as JSON.
func Text(v canon.Value) string {
	if v.Kind() == canon.Text {
		return v.Text()
	}
	return string(v)
}
