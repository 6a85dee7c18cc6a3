package explain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/object"
)

func record(name string, version int, inputs ...Input) *Record {
	return &Record{Name: name, Schema: recordSchema, Started: time.Now(), Finished: time.Now(), Inputs: inputs, Hash: hashOf(name, version)}
}

func hashOf(name string, version int) object.Hash {
	return object.ContentOf(fmt.Append(nil, name, "/", version)).Hash(false)
}

func flush(t *testing.T, j *Journal) {
	t.Helper()
	if err := j.Flush(); err != nil {
		t.Fatal(err)
	}
}

func TestJournalIsBoundedAndSurvivesATornLine(t *testing.T) {
	root := t.TempDir()
	j := Open(root)
	for version := range 200 {
		r := record("app", version)
		r.Fields = map[string]string{"big": strings.Repeat("x", 10_000)}
		j.Add(r)
		flush(t, j)
	}
	info, err := os.Stat(j.fileOf("app"))
	if err != nil || info.Size() > compactFrom {
		t.Fatalf("%v, %v", info.Size(), err)
	}
	if err := os.Truncate(j.fileOf("app"), info.Size()-10); err != nil {
		t.Fatal(err)
	}
	j.Add(record("app", 200))
	flush(t, j)
	history, err := Open(root).History("app")
	if err != nil || len(history) < keepBuilds || history[0].Hash != hashOf("app", 200) || history[1].Hash != hashOf("app", 198) {
		t.Errorf("%d records, %v", len(history), err)
	}
}

// One change below 40 layers of diamonds is reported once, and without its files if they are gone.
func TestWhyIsLinearOnDiamonds(t *testing.T) {
	j := Open(t.TempDir())
	for version := range 2 {
		j.Add(record("base", version, Input{Label: "src", Hash: hashOf("src", version)}))
		below := []Input{{"x", "base", hashOf("base", version)}}
		for layer := range 40 {
			a, b := record(fmt.Sprint("a", layer), version, below...), record(fmt.Sprint("b", layer), version, below...)
			j.Add(a)
			j.Add(b)
			below = []Input{{"x", a.Name, a.Hash}, {"y", b.Name, b.Hash}}
		}
	}
	flush(t, j)
	gone := func(context.Context, object.Hash, object.Hash) ([]Change, error) { return nil, errors.New("gone") }
	_, causes, err := j.Why(t.Context(), "a39", gone)
	if err != nil || len(causes) != 1 || causes[0].Text != "the input src changed in base" {
		t.Errorf("%v, %v", causes, err)
	}
}

func TestRacingBuildsAreNotLostContent(t *testing.T) {
	j := Open(t.TempDir())
	first, second := record("app", 0), record("app", 0)
	first.Finished = second.Started.Add(time.Second)
	j.Add(first)
	j.Add(second)
	flush(t, j)
	if _, causes, err := j.Why(t.Context(), "app", nil); err != nil || causes[0].Kind != FirstBuild {
		t.Errorf("%v, %v", causes, err)
	}
}
