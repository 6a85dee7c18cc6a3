package main_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestDatasetScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Dir: "testdata/dataset"}, "bobr-hash")
}
