package model

import (
	"context"
	"errors"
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
	Failures filter.Failures

	contextWarning sync.Once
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
			return nil, func(context.Context) ([]byte, error) { return a.format(line, Reply{Err: err}), nil }, nil
		case err != nil:
			return nil, nil, err
		case a.Client == nil:
			return append(request, '\n'), nil, nil
		}
		return nil, func(ctx context.Context) ([]byte, error) {
			reply, err := a.Client.Complete(ctx, request)
			if err != nil {
				return nil, err
			}
			return a.format(line, reply), nil
		}, nil
	}
}

func (a *Asker) format(line *filter.Line, reply Reply) []byte {
	fields := []filter.Field{{Name: "output", Value: reply.Output}, {Name: "usage", Value: reply.Usage.JSON()}}
	if reply.Err != nil {
		a.Failures.Add(line, reply.Err)
		fields = append(fields, filter.Failure(reply.Err)...)
	}
	return line.With(fields...)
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
