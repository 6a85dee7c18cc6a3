package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestRecipeScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Dir: "testdata/recipe"}, "bobr-hash")
}
