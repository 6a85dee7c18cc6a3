package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestObjectScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Dir: "testdata/object"}, "bobr-hash")
}
