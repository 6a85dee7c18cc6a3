package main_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestInputScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Dir: "testdata/input"}, "bobr-ingest")
}
