package main

import (
	"context"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/mikelolasagasti/xz"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		transport.NewWithContext(ctx, name.Registry{}, nil, nil, nil)
		xz.NewReader(nil, 0)
	})
}
