package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
	"bobr/lib/observe"
)

// Asker adds a model's reply to each line.
type Asker struct {
	Prompt   *Prompt
	Client   *Client // nil to print the requests instead
	Replies  Replies // nil to keep none
	Failures filter.Failures

	// PrintFailure, if set, gets the lines of the cases that failed, in place of the filter's output.
	PrintFailure func(line []byte) error

	contextWarning, keepWarning sync.Once
}

// Replies holds replies to a worker's cases from one start of its command to the next.
type Replies interface {
	Keep(ordinal int64, call []byte, reply canon.Value) error
	Take(ordinal int64, call []byte) canon.Value
}

// Step returns the asker as the step of a filter.
func (a *Asker) Step(ctx context.Context) filter.Step {
	return func(line *filter.Line) ([]byte, filter.Call, error) {
		if line.Get("output") != nil || line.Failed() {
			if a.Client == nil {
				return nil, nil, nil
			}
			return line.With(), nil, nil
		}
		a.warnOfUnsentContext(ctx, line)
		request, err := a.Prompt.Request(line.Case())
		switch {
		case errors.Is(err, ErrNoInput):
			return nil, func(context.Context) ([]byte, error) { return a.format(line, Reply{Err: err}) }, nil
		case err != nil:
			return nil, nil, err
		case a.Client == nil:
			return append(request, '\n'), nil, nil
		}
		return nil, func(ctx context.Context) ([]byte, error) { return a.ask(ctx, line, request) }, nil
	}
}

// ask returns the line with its reply: one that was kept, or else a new one, which it keeps.
func (a *Asker) ask(ctx context.Context, line *filter.Line, request canon.Value) ([]byte, error) {
	ordinal, numbered := line.Get("case_ordinal").Int()
	keeping := a.Replies != nil && numbered && line.FromWorker()
	var call []byte
	if keeping {
		call = fmt.Appendf(nil, "%s %s %s %s", a.Client.server.base, []byte(line.Get("case_id")), []byte(line.Get("repeat")), []byte(request))
		if kept := a.Replies.Take(ordinal, call); kept != nil {
			return line.With(replyFields(kept.Get("output"), kept.Get("usage"))...), nil
		}
	}
	reply, err := a.Client.Complete(ctx, request)
	if err != nil {
		return nil, err
	}
	if keeping && reply.Err == nil {
		text := bytes.TrimSpace(filter.Format(replyFields(reply.Output, reply.Usage.JSON())...))
		if err := a.Replies.Keep(ordinal, call, text); err != nil {
			a.keepWarning.Do(func() {
				observe.Warnf(ctx, "replies are not kept, so those that get no score are asked for again: %v", err)
			})
		}
	}
	return a.format(line, reply)
}

func replyFields(output, usage canon.Value) []filter.Field {
	return []filter.Field{{Name: "output", Value: output}, {Name: "usage", Value: usage}}
}

func (a *Asker) format(line *filter.Line, reply Reply) ([]byte, error) {
	fields := replyFields(reply.Output, reply.Usage.JSON())
	if reply.Err == nil {
		return line.With(fields...), nil
	}
	a.Failures.Add(line, reply.Err)
	text := line.With(append(fields, filter.Failure(reply.Err)...)...)
	if a.PrintFailure != nil {
		return nil, a.PrintFailure(text)
	}
	return text, nil
}

func (a *Asker) warnOfUnsentContext(ctx context.Context, line *filter.Line) {
	if a.Prompt.User != nil || !a.Prompt.System.constant() {
		return
	}
	if passage := line.Case().Get("context"); passage.Kind() > canon.Null && strings.TrimSpace(Text(passage)) != "" {
		a.contextWarning.Do(func() {
			observe.Warnf(ctx, "the cases have a context, which is sent only if a template names it: --prompt '{{.context}} {{.input}}'")
		})
	}
}
