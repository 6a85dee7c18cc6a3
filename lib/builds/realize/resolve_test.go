package realize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/fault"
)

// chain is a -> b -> c. The path of a's file changes every build key, but no object.
func chain(path string) graph {
	return graph{"a": file(path, "text"), "b": over("Bundle", "a"), "c": over("Bundle", "b", "b")}
}

const allBuilt = "a:done b:done c:done"

func TestBuildPublishesEverything(t *testing.T) {
	s := newSite(t)
	c := s.expect(chain("x"), "c", Built, allBuilt)
	b := s.plan(chain("x"), "b").Goals[0]
	bHash := s.expect(chain("x"), "b", Exact, "b:cache-hit").Hash
	s.wantLink("builds", c.Key, c.Hash)
	s.wantLink("object-refs", "c", c.Hash)
	s.wantLink("reuses", b.ReuseKey([]object.Hash{hashOf("text")}), bHash)
	record, err := os.ReadFile(s.path("object-records", bHash.String()+".json"))
	if !strings.Contains(string(record), b.Key.String()) || !strings.Contains(string(record), `"inputs":["`+hashOf("text").String()) {
		t.Errorf("record %s, %v", record, err)
	}
	if left, _ := os.ReadDir(s.path("work", "")); len(left) > 0 {
		t.Errorf("scratch is left: %v", left)
	}
}

func TestExactHitVisitsNothingBelow(t *testing.T) {
	s := newSite(t)
	s.expect(chain("x"), "c", Built, allBuilt)
	s.remove("objects", hashOf("text"))
	s.remove("object-refs", "b")
	s.expect(chain("x"), "c", Exact, "c:cache-hit")
	if s.has("object-refs", "b") {
		t.Error("a node that was not visited was published")
	}
}

func TestReuseNeedsNoIntermediateContent(t *testing.T) {
	s := newSite(t)
	s.expect(chain("x"), "c", Built, allBuilt)
	s.remove("objects", s.expect(chain("x"), "b", Exact, "b:cache-hit").Hash)
	c := s.expect(chain("y"), "c", Reuse, "a:done c:cache-hit")
	s.wantLink("builds", c.Key, c.Hash)
	if s.has("builds", s.plan(chain("y"), "b").Goals[0].Key) {
		t.Error("a node of which only the candidates were used was published")
	}
}

// A key whose content is gone is a miss, made good in the same run.
func TestLostContentIsRebuilt(t *testing.T) {
	s := newSite(t)
	c := s.expect(chain("x"), "c", Built, allBuilt)
	s.remove("objects", c.Hash)
	s.expect(chain("x"), "c", Built, "b:cache-hit c:done")
	if !s.has("objects", c.Hash) || s.warnings() != "" {
		t.Errorf("object missing, or warnings: %s", s.warnings())
	}
}

// A wrong candidate makes a dependant's first lookup miss; the second, with the
// true hash, hits. The mapping is replaced and both hashes are reported.
func TestExecutionChecksTheTrueReuseKey(t *testing.T) {
	s := newSite(t)
	s.expect(chain("x"), "b", Built, "a:done b:done")
	a := s.plan(chain("y"), "a").Goals[0]
	s.link("builds", a.Key, hashOf("gone"))
	s.expect(chain("y"), "b", Reuse, "a:done b:cache-hit")
	s.wantLink("builds", a.Key, hashOf("text"))
	if w := s.warnings(); !strings.Contains(w, hashOf("gone").String()) || !strings.Contains(w, hashOf("text").String()) {
		t.Errorf("warnings: %s", w)
	}
}

func TestEqualNodesAreOneComputation(t *testing.T) {
	s := newSite(t)
	g := graph{"a": file("x", "text"), "twin": file("x", "text"), "g": over("Group", "a", "twin")}
	s.expect(g, "g", Built, "a:done g:done")
	s.wantLink("object-refs", "twin", hashOf("text"))
}

func TestEqualReuseKeysBuildOnce(t *testing.T) {
	s := newSite(t)
	g := graph{"x": file("x", "text"), "y": file("y", "text"), "bx": over("Bundle", "x"), "by": over("Bundle", "y")}
	results, err := s.try(g, "bx", "by")
	check(t, err)
	if got := results[0].Outcome + results[1].Outcome; got != Built+Reuse && got != Reuse+Built {
		t.Errorf("outcomes: %s", got)
	}
}

func TestMappingToItsOwnKeyIsAMiss(t *testing.T) {
	s, other := emptySite(t), emptySite(t)
	key := s.plan(chain("x"), "a").Goals[0].Key
	for _, site := range []*site{s, other} {
		check(t, os.WriteFile(site.path("objects", key), nil, 0o644))
		site.link("builds", key, object.Hash(key))
	}
	s.provide(other, secondary.Mappings)
	s.expect(chain("x"), "a", Built, "a:done")
}

func TestMalformedMappingFailsTheRun(t *testing.T) {
	s := emptySite(t)
	check(t, os.WriteFile(s.path("builds", s.plan(chain("x"), "a").Goals[0].Key), nil, 0o644))
	if _, err := s.try(chain("x"), "c"); !errors.Is(err, fault.Corrupt) || s.fates() != "a:failed" {
		t.Errorf("got %v (%s)", err, s.fates())
	}
}

func TestSourceIgnoresMappings(t *testing.T) {
	s := emptySite(t)
	s.link("builds", hashOf("pinned"), hashOf("other"))
	g := graph{"s": sourceOf("pinned", writeTemp(t, "pinned"))}
	s.expect(g, "s", Source, "s:done")
	s.wantLink("builds", hashOf("pinned"), hashOf("pinned"))
	s.expect(graph{"s": sourceOf("pinned", "/nonexistent")}, "s", Source, "s:cache-hit")
}

// The key always describes the bytes that a builder reads.
func TestSourceWithOtherContentFailsButIsKept(t *testing.T) {
	s := newSite(t)
	_, err := s.try(graph{"s": sourceOf("pinned", writeTemp(t, "edited")), "b": over("Bundle", "s")}, "b")
	if !errors.Is(err, fault.Build) || !strings.Contains(err.Error(), hashOf("pinned").String()) || !strings.Contains(err.Error(), hashOf("edited").String()) {
		t.Fatalf("got %v", err)
	}
	if s.has("object-refs", "s") || s.has("builds", hashOf("edited")) || s.has("object-records", hashOf("edited").String()+".json") {
		t.Error("the wrong content was published")
	}
	s.expect(graph{"s": sourceOf("edited", "")}, "s", Source, "s:cache-hit")
}

func TestEqualSourcesPoolTheirOrigins(t *testing.T) {
	s := newSite(t)
	g := graph{"s0": sourceOf("text", ""), "s1": sourceOf("text", "/nonexistent"), "s2": sourceOf("text", writeTemp(t, "wrong")),
		"s3": sourceOf("text", writeTemp(t, "text")), "g": over("Group", "s0", "s1", "s2", "s3")}
	s.expect(g, "g", Built, "g:done s0:done")
}

func TestSourceWithoutOriginFails(t *testing.T) {
	if _, err := newSite(t).try(graph{"s": sourceOf("text", "")}, "s"); !errors.Is(err, fault.Missing) {
		t.Errorf("got %v", err)
	}
}

func TestManifestWithoutItsFilesIsNotPublished(t *testing.T) {
	s := newSite(t)
	manifest := `{"schema":"bobr-fs-tree-manifest"}` + "\n" + `{"p":"","t":"d","u":0,"g":0,"m":493}` + "\n" +
		`{"p":"f","t":"f","h":"` + hashOf("absent").String() + `"}` + "\n"
	g := graph{"m": file("m", manifest)}
	if _, err := s.try(g, "m"); err == nil || s.has("builds", s.plan(g, "m").Goals[0].Key) {
		t.Errorf("got %v", err)
	}
}

func TestProvidersResolveAChainOfReuses(t *testing.T) {
	mappings, content, s := newSite(t), newSite(t), newSite(t)
	mappings.expect(chain("x"), "c", Built, allBuilt)
	content.expect(chain("x"), "c", Built, allBuilt)
	s.provide(mappings, secondary.Mappings)
	s.provide(content, secondary.Content)
	c := s.expect(chain("y"), "c", Reuse, "a:done c:cache-hit")
	objects, _ := os.ReadDir(s.path("objects", ""))
	if len(objects) != 2 {
		t.Errorf("intermediate content was fetched: %v", objects)
	}
	b := mappings.expect(chain("x"), "b", Exact, "b:cache-hit").Hash
	s.wantLink("reuses", s.plan(chain("y"), "c").Goals[0].ReuseKey([]object.Hash{b, b}), c.Hash)
}

func TestStoredMappingKeepsProvidersUnasked(t *testing.T) {
	other, s := emptySite(t), newSite(t)
	a := s.expect(chain("x"), "a", Built, "a:done")
	s.remove("objects", a.Hash)
	other.link("builds", a.Key, hashOf("other"))
	s.provide(other, secondary.Mappings, secondary.Content)
	if got := s.expect(chain("x"), "a", Built, "a:done").Hash; got != a.Hash {
		t.Errorf("got %s", got)
	}
}

func TestFirstCandidateThatCanBeHadWins(t *testing.T) {
	first, second, s := emptySite(t), newSite(t), newSite(t)
	a := second.expect(chain("x"), "a", Built, "a:done")
	first.link("builds", a.Key, hashOf("gone"))
	s.provide(first, secondary.Mappings)
	s.provide(second, secondary.Mappings, secondary.Content)
	if got := s.expect(chain("x"), "a", Exact, "a:cache-hit").Hash; got != a.Hash || s.warnings() == "" {
		t.Errorf("got %s, warnings %q", got, s.warnings())
	}
}

func TestReuseHitPublishesEveryAgreeingKey(t *testing.T) {
	first, second, s := emptySite(t), emptySite(t), emptySite(t)
	b := s.plan(chain("x"), "b").Goals[0]
	keys := make([]object.ReuseKey, 3)
	for i, site := range []*site{first, second, emptySite(t)} {
		candidate := hashOf(fmt.Sprint(i))
		site.link("builds", b.Inputs[0].Node.Key, candidate)
		keys[i] = b.ReuseKey([]object.Hash{candidate})
		s.provide(site, secondary.Mappings)
	}
	s.link("reuses", keys[0], hashOf("other"))
	first.link("reuses", keys[1], hashOf("other"))
	first.link("reuses", keys[2], hashOf("something else"))
	s.expect(chain("x"), "b", Reuse, "b:cache-hit")
	s.wantLink("reuses", keys[1], hashOf("other"))
	if s.has("reuses", keys[2]) {
		t.Error("a key with another answer was published")
	}
}

func TestDisagreementOnManyInputsIsBounded(t *testing.T) {
	first, second, s := emptySite(t), emptySite(t), newSite(t)
	g, ids := graph{}, make([]string, 40)
	for i := range ids {
		ids[i] = fmt.Sprint("n", i)
		g[ids[i]] = file("f", ids[i])
	}
	g["g"] = over("Group", ids...)
	for _, input := range s.plan(g, "g").Goals[0].Inputs {
		first.link("builds", input.Node.Key, hashOf("one"))
		second.link("builds", input.Node.Key, hashOf("two"))
	}
	s.provide(first, secondary.Mappings)
	s.provide(second, secondary.Mappings)
	results, err := s.try(g, "g")
	if err != nil || results[0].Outcome != Built || !strings.Contains(s.warnings(), "4096 combinations") {
		t.Errorf("got %v, %v", results, err)
	}
}

func TestKeepGoingFinishesIndependentGoals(t *testing.T) {
	s := newSite(t)
	s.KeepGoing = true
	g := chain("x")
	g["nested"], g["bad"], g["after"] = file("d/f", ""), over("Bundle", "nested"), over("Group", "bad")
	results, err := s.try(g, "after", "c")
	if !errors.Is(err, fault.Build) || !strings.HasPrefix(err.Error(), "bad: ") || len(results) != 1 || results[0].Node != "c" {
		t.Errorf("got %v, %v", results, err)
	}
	if want := "a:done b:done bad:failed c:done nested:done"; s.fates() != want {
		t.Errorf("got %s", s.fates())
	}
}

func TestCancelledRunBuildsNothing(t *testing.T) {
	s := emptySite(t)
	s.Logs = ""
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if results, err := Run(ctx, s.plan(chain("x"), "c"), s.Options); !errors.Is(err, context.Canceled) || len(results) > 0 || s.has("object-refs", "a") {
		t.Errorf("got %v, %v", results, err)
	}
}

// Without sharing, the 2^60 paths through these layers would never end.
func TestDeepAndDenseGraphs(t *testing.T) {
	for name, shape := range map[string]struct{ layers, width int }{"chain": {10_000, 1}, "diamonds": {60, 12}} {
		t.Run(name, func(t *testing.T) {
			g, below := graph{"leaf": file("f", "")}, []string{"leaf"}
			for layer := range shape.layers {
				var ids []string
				for i := range shape.width {
					ids = append(ids, fmt.Sprint("n", layer, "-", i))
					g[ids[i]] = over("Group", append(below, below[:min(i, len(below))]...)...)
				}
				below = ids
			}
			results, err := newSite(t).try(g, below...)
			if err != nil || len(results) != shape.width || results[0].Hash != hashOf("") {
				t.Errorf("got %v, %v", results, err)
			}
		})
	}
}

// The goals fill both semaphores, and those of the first kind wait for one that has no slot yet.
func TestFullWindowsDoNotDeadlock(t *testing.T) {
	g, goals := graph{"leaf": file("f", ""), "last": over("Group", "leaf")}, []string{}
	for i := range maxInFlight + 10 {
		inner, leaf := fmt.Sprint("inner", i), fmt.Sprint("leaf", i)
		g[inner], g[leaf] = node{"tag": "Group", "config": node{}, "inputs": node{inner: "last"}}, file(leaf, "")
		goals = append(goals, inner, leaf)
	}
	_, err := newSite(t).try(g, append(goals, "last")...)
	check(t, err)
}
