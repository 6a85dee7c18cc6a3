package runlog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRun(t *testing.T) *Run {
	return must(Create(Dirs{ID: "id", Logs: t.TempDir(), Work: t.TempDir()}))
}

func TestReadTellsHowARunEnded(t *testing.T) {
	for class, want := range map[string]string{"": "success", "build": "failed", "cancelled": "cancelled"} {
		r := newRun(t)
		r.Log(t.Context(), Event{Status: RunStarted, Details: Details{"goals": []string{"g"}}})
		for _, tag := range []string{"Source", "Tree", "Tree", "Tree"} {
			r.Log(t.Context(), Event{Status: CacheHit, Subject: Subject{Tag: tag}})
		}
		w := must(r.Open(Subject{Tag: "Tree", Name: "step", BuildKey: "k"}))
		w.Log(t.Context(), Event{Status: Start})
		w.Close(t.Context(), Event{Status: Done}, os.RemoveAll)
		if got := must(Read(r.dirs.Logs)).Outcome; got != "running" {
			t.Errorf("a live run is %s", got)
		}
		r.Finish(t.Context(), Event{Details: Details{"error_class": class}})
		s := must(Read(r.dirs.Logs))
		if s.Outcome != want || s.Goals[0] != "g" || s.Built != 1 || s.HitRate != 0.75 || s.Slowest[0].Name != "step" {
			t.Errorf("%+v", s)
		}
		events := filepath.Join(r.dirs.Logs, eventsFile)
		if err := os.Truncate(events, must(os.Stat(events)).Size()-5); err != nil {
			t.Fatal(err)
		}
		if got := must(Read(r.dirs.Logs)).Outcome; got != "interrupted" {
			t.Errorf("a torn log is %s", got)
		}
	}
}

func TestWorkspaceNamesRawLogsAndStuckScratch(t *testing.T) {
	r := newRun(t)
	w := must(r.Open(Subject{Tag: "Tag", Name: "a b/é"}))
	for _, want := range []string{"x_y.log", "x_y-2.log", "x_y-3.log"} {
		file := must(w.Raw("x/y"))
		w.Log(t.Context(), Event{RawLog: file.Name(), Message: "not UTF-8: \xff"})
		_ = file.Close()
		if filepath.Base(file.Name()) != want {
			t.Errorf("got %s", file.Name())
		}
	}
	must(w.Scratch())
	w.Close(t.Context(), Event{Status: Done}, func(string) error { return errors.New("busy") })
	r.Finish(t.Context(), Event{})
	own := string(must(os.ReadFile(filepath.Join(r.dirs.Logs, "00000000-Tag-a_b__", eventsFile))))
	for _, want := range []string{`"raw_log":"00000000-Tag-a_b__/raw/x_y-2.log"`, `"level":"warn","status":"cleanup"`, `"subject_seq":4`, `\ufffd`} {
		if !strings.Contains(own, want) {
			t.Errorf("no %s in\n%s", want, own)
		}
	}
}

func TestFailedWriteIsCounted(t *testing.T) {
	r := newRun(t)
	w := must(r.Open(Subject{Tag: "Tag"}))
	if err := os.RemoveAll(w.logDir); err != nil {
		t.Fatal(err)
	}
	w.Close(t.Context(), Event{Status: Done}, os.RemoveAll)
	r.Finish(t.Context(), Event{})
	if log := must(os.ReadFile(filepath.Join(r.dirs.Logs, eventsFile))); !strings.Contains(string(log), `"logging_errors":1`) {
		t.Errorf("%s", log)
	}
}

func TestACompactLogKeepsOnlyWorkspacesWithSomethingToShow(t *testing.T) {
	r := must(Create(Dirs{ID: "id", Logs: t.TempDir(), Work: t.TempDir(), Compact: true}))
	for _, c := range []struct {
		name, output string
		last         Level
	}{{"silent", "", Info}, {"talks", "hello", Info}, {"fails", "", Error}} {
		w := must(r.Open(Subject{Tag: "Tag", Name: c.name}))
		w.Log(t.Context(), Event{Status: Start})
		raw := must(w.Raw("out"))
		must(raw.WriteString(c.output))
		_ = raw.Close()
		w.Close(t.Context(), Event{Level: c.last, Status: Done}, os.RemoveAll)
	}
	r.Finish(t.Context(), Event{})
	lines := func(name string) int {
		return strings.Count(string(must(os.ReadFile(filepath.Join(r.dirs.Logs, name)))), "\n")
	}
	if entries := must(os.ReadDir(r.dirs.Logs)); len(entries) != 4 || lines(eventsFile) != 7 || lines(indexFile) != 2 {
		t.Errorf("%v, with %d events and %d lines in the index", entries, lines(eventsFile), lines(indexFile))
	}
	for _, dir := range []string{"00000001-Tag-talks/", "00000002-Tag-fails/"} {
		if lines(dir+eventsFile) != 2 || lines(dir+"meta.json") != 11 {
			t.Errorf("%s has %d events", dir, lines(dir+eventsFile))
		}
	}
}
