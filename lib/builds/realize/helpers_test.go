package realize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type node = map[string]any

// graph is a request's nodes; a node without a name is named by its id.
type graph map[string]node

func file(path, text string) node {
	entry := node{"type": "file", "path": path, "text": text, "executable": false}
	return node{"tag": "Tree", "inputs": node{}, "config": node{"tree": node{"entries": []node{entry}}}}
}

// over is a builder without a config on the given nodes, as the inputs i0, i1 and so on.
func over(tag string, ids ...string) node {
	inputs := node{}
	for i, id := range ids {
		inputs[fmt.Sprint("i", i)] = id
	}
	return node{"tag": tag, "inputs": inputs, "config": node{}}
}

func sourceOf(text, path string) node {
	n := node{"tag": "Source", "object_hash": hashOf(text)}
	if path != "" {
		n["origin"] = node{"tag": "Path", "path": path}
	}
	return n
}

func hashOf(text string) object.Hash { return object.ContentOf([]byte(text)).Hash(false) }

func (g graph) tryPlan(goals ...string) (*recipe.Plan, error) {
	for id, n := range g {
		if n["name"] == nil {
			n["name"] = id
		}
	}
	request, err := recipe.ParseRequest(canon.MustMarshal(node{"schema": recipe.Schema, "goals": goals, "nodes": g}), "test", table.Kinds())
	if err != nil {
		return nil, err
	}
	return request.Plan()
}

// site is a store and the options with which tests run in it.
type site struct {
	*testing.T
	Options
}

func newSite(t *testing.T) *site {
	s := &site{T: t}
	s.Store = filepath.Join(tempDir(t), "store")
	return s
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeTemp(t *testing.T, text string) string {
	path := filepath.Join(tempDir(t), "file")
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (s *site) plan(g graph, goals ...string) *recipe.Plan {
	s.Helper()
	plan, err := g.tryPlan(goals...)
	check(s.T, err)
	return plan
}

func (s *site) try(g graph, goals ...string) ([]Result, error) {
	s.Helper()
	s.Logs = tempDir(s.T)
	return Run(s.Context(), s.plan(g, goals...), s.Options)
}

// expect runs one goal and checks its outcome, and what the log says became of each node.
func (s *site) expect(g graph, goal string, outcome Outcome, fates string) Result {
	s.Helper()
	results, err := s.try(g, goal)
	check(s.T, err)
	if results[0].Outcome != outcome || s.fates() != fates {
		s.Fatalf("got %s (%s), want %s (%s)", results[0].Outcome, s.fates(), outcome, fates)
	}
	return results[0]
}

type event struct {
	Seq     int
	Level   string
	Status  string
	Message string
	Subject struct{ Tag, Name string }
	Details map[string]any
}

func (s *site) events() (events []event) {
	data, err := os.ReadFile(filepath.Join(s.Logs, "events.jsonl"))
	check(s.T, err)
	for line := range bytes.Lines(data) {
		var e event
		check(s.T, json.Unmarshal(line, &e))
		if e.Seq != len(events) {
			s.Fatalf("line %d has seq %d", len(events), e.Seq)
		}
		events = append(events, e)
	}
	return events
}

// fates lists, sorted, how the last run ended each recipe that it touched.
func (s *site) fates() string {
	var fates []string
	for _, e := range s.events() {
		if e.Subject.Tag != "SecondaryContent" && slices.Contains([]string{"cache-hit", "done", "failed", "cancelled"}, e.Status) {
			fates = append(fates, e.Subject.Name+":"+e.Status)
		}
	}
	slices.Sort(fates)
	return strings.Join(fates, " ")
}

func (s *site) warnings() (all string) {
	for _, e := range s.events() {
		if e.Level == "warn" {
			all += e.Message + "\n"
		}
	}
	return all
}

func (s *site) path(area string, name any) string {
	return filepath.Join(s.Store, area, fmt.Sprint(name))
}

func (s *site) has(area string, name any) bool {
	_, err := os.Lstat(s.path(area, name))
	return err == nil
}

func (s *site) remove(area string, name any) {
	s.Helper()
	if !s.has(area, name) {
		s.Fatalf("%s/%v does not exist", area, name)
	}
	check(s.T, disk.RemoveAll(s.path(area, name)))
}

func (s *site) link(area string, name any, hash object.Hash) {
	check(s.T, os.RemoveAll(s.path(area, name)))
	check(s.T, os.Symlink("../objects/"+hash.String(), s.path(area, name)))
}

func (s *site) wantLink(area string, name any, hash object.Hash) {
	s.Helper()
	if target, err := os.Readlink(s.path(area, name)); target != "../objects/"+hash.String() {
		s.Errorf("%s/%v leads to %q (%v), want %s", area, name, target, err, hash)
	}
}

// provide lets the site ask another store.
func (s *site) provide(from *site, capabilities ...secondary.Capability) {
	for _, capability := range capabilities {
		backend := secondary.Backend{Kind: secondary.Local, Store: from.Store}
		if capability == secondary.Content {
			backend.Transfer = new(secondary.Copy)
		}
		s.Providers.Providers = append(s.Providers.Providers, secondary.Entry{Name: from.Store, Capability: capability, Backend: backend})
	}
}

// emptySite has the whole layout, and a node of its own that no test asks for.
func emptySite(t *testing.T) *site {
	s := newSite(t)
	s.expect(graph{"other": file("other", "other")}, "other", Built, "other:done")
	return s
}
