package main

import (
	"context"

	"github.com/veraison/go-cose"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		new(cose.Sign1Message).UnmarshalCBOR(nil)
	})
}
