package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{}, "bobr-realize", "bobr-hash", "bobr-store")
}
