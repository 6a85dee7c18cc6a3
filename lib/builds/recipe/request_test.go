package recipe_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"strings"
	"testing"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

const (
	zeros = `"0000000000000000000000000000000000000000000000000000000000000000"`
	leaf  = `{"name":"leaf","tag":"Tree","inputs":{},"config":{"tree":{"entries":[{"type":"dir","path":"d"}]}}}`
	tool  = `"tools":[{"name":"cc","path":"/usr/bin/cc","object_hash":` + zeros + `}],"host":"any"`
)

func plan(text string) (*recipe.Plan, error) {
	request, err := recipe.ParseRequest([]byte(text), "request", table.Kinds())
	if err != nil {
		return nil, err
	}
	return request.Plan()
}

func withSettings(settings string) string {
	return `{"schema":"bobr-request-v6","goals":["leaf"],"nodes":{"leaf":` + leaf + `},` + settings + `}`
}

func withNode(node string) string {
	return `{"schema":"bobr-request-v6","goals":["n"],"nodes":{"leaf":` + leaf + `,"n":` + node + `}}`
}

func withBuilder(tag, inputs, config string) string {
	return withNode(`{"name":"n","tag":"` + tag + `","inputs":{` + inputs + `},"config":{` + config + `}}`)
}

func withOrigin(origin string) string {
	return withNode(`{"name":"n","tag":"Source","object_hash":` + zeros + `,"origin":` + origin + `}`)
}

func withEntries(entries string) string {
	return withBuilder("Tree", "", `"tree":{"entries":[`+entries+`]}`)
}

func withStep(tag, fields string) string {
	return withBuilder(tag, `"_rootfs":"leaf","src":"leaf"`, `"steps":[{"name":"s","run_as":"root",`+fields+`}]`)
}

// badRequests maps a request to what its error must say.
func badRequests() map[string]string {
	const step = `"run_as":"root","cwd":"/","argv":["x"]`
	return map[string]string{
		`[]`:                           "$: expected an object",
		`{"goals":["a"],"nodes":{}}`:   `missing member "schema"`,
		withSettings(`"Jobs":1`):       `unknown member "Jobs"`,
		withSettings(`"jobs":0`):       "$.jobs: expected an integer from 1",
		withSettings(`"jobs":1.0`):     "$.jobs: expected an integer",
		withSettings(`"goals":[]`):     "line 1",
		withSettings(`"store":"rel"`):  "$.store: must be an absolute path",
		withSettings(`"store":null`):   "$.store: expected a string",
		withSettings(`"run_id":"-x"`):  "$.run_id: must match",
		withSettings(`"limits":null`):  "$.limits: expected an object",
		withSettings(`"quiet":"true"`): "$.quiet: expected a boolean",

		withSettings(`"progress":{"mode":"fixed"}`):               "$.progress: max_lines",
		withSettings(`"progress":{"mode":"auto","max_lines":9}`):  "$.progress: max_lines",
		withSettings(`"progress":{"mode":"fixed","max_lines":3}`): "$.progress.max_lines",
		withSettings(`"limits":{"per_host":{"h":null}}`):          "$.limits.per_host.h",

		strings.Replace(withNode(leaf), `["n"]`, `["n","n"]`, 1): "$.goals[1]: repeats",
		strings.Replace(withNode(leaf), `["n"]`, `["x"]`, 1):     `$.goals[0]: there is no node "x"`,
		strings.Replace(withNode(leaf), `["n"]`, `[]`, 1):        "$.goals: must not be empty",
		strings.Replace(withNode(leaf), "v6", "v5", 1):           "$.schema",

		withNode(leaf + `,"\u006e":` + leaf): "this member name is repeated",

		withNode(`3`): "$.nodes.n: expected an object",
		withNode(`{"name":"a/b","tag":"Source"}`):                              "$.nodes.n.name",
		withNode(`{"name":"` + strings.Repeat("x", 201) + `","tag":"Source"}`): "$.nodes.n.name",
		withNode(`{"name":"n","tag":"Source","object_hash":"AB"}`):             "$.nodes.n.object_hash",
		withNode(`{"name":"n","tag":"Source","inputs":{}}`):                    `$.nodes.n: unknown member "inputs"`,
		withNode(`{"name":"n","tag":"Group","inputs":{"a":"leaf"}}`):           `$.nodes.n: missing member "config"`,

		withBuilder("source", "", ""):              `unknown tag "source"`,
		withBuilder("ſandbox", "", ""):             "unknown tag",
		withBuilder("hostbundle", "", ""):          "HostBundle is an unsupported builder",
		withBuilder("Group", `"a":"n"`, ""):        "$.nodes.n.inputs.a: the inputs form a cycle: n -> n",
		withBuilder("Group", `"a":"x"`, ""):        `$.nodes.n.inputs.a: there is no node "x"`,
		withBuilder("Group", `"1":"leaf"`, ""):     "$.nodes.n.inputs.1: an input's name",
		withBuilder("OciExtract", "", ""):          `needs the input "image"`,
		withBuilder("Tree", `"a":"leaf"`, ""):      `takes no input "a"`,
		withBuilder("TreeMerge", `"a":"leaf"`, ""): "2 or more inputs",

		withBuilder("TreeMove", `"tree":"leaf"`, `"strip_prefix":"a/"`):                                           "strip_prefix",
		withBuilder("TreeSubset", `"tree":"leaf"`, `"include":["a","../b"]`):                                      "include[1]",
		withBuilder("TreeSubset", `"tree":"leaf"`, `"include":["[a"]`):                                            "include[0]",
		withBuilder("FsTreeExport", `"input":"leaf"`, `"copies":[{"from":"a","to":"/b"}]`):                        "copies[0].to",
		withBuilder("FsTreeImport", `"input":"leaf"`, `"install":{"rules":[{"path":"*","attrs":{"uid":-1}}]}`):    "attrs.uid",
		withBuilder("FsTreeImport", `"input":"leaf"`, `"install":{"rules":[{"path":"*","attrs":{"mode":4096}}]}`): `attrs: unknown member "mode"`,

		withOrigin(`null`):                      "$.nodes.n.origin: expected an object",
		withOrigin(`{"tag":"path"}`):            "$.nodes.n.origin.tag",
		withOrigin(`{"tag":"Path","path":"a"}`): "origin.path: must be an absolute",
		withOrigin(`{"tag":"Http","url":[]}`):   "origin.url: must not be empty",

		withOrigin(`{"tag":"Http","url":["http://a","ftp://u:secret@b"]}`):                                           "origin.url[1]",
		withOrigin(`{"tag":"Http","url":"http://a","archive_format":"rar"}`):                                         "origin.archive_format",
		withOrigin(`{"tag":"OciRegistry","image":"i","digest":"sha256:1","platform":{"os":"l","architecture":"a"}}`): "origin.digest",

		withEntries(`{"type":"file","path":"a","text":""}`):      `entries[0]: missing member "executable"`,
		withEntries(`{"type":"symlink","path":"a","target":""}`): "entries[0].target",
		withEntries(`{"type":"dir","path":"a//b"}`):              "entries[0].path",
		withEntries(`{"type":"dir","path":"a\\b"}`):              "entries[0].path",

		withEntries(`{"type":"dir","path":"a/./b"},{"type":"dir","path":"a/b"}`):                                         `"a/b" is used twice`,
		withEntries(`{"type":"symlink","path":"a","target":"/"},{"type":"dir","path":"a-"},{"type":"dir","path":"a/b"}`): `"a/b" lies below "a"`,

		withStep("Sandbox", `"cwd":"rel","argv":["x"]`):             "not absolute",
		withStep("Sandbox", `"cwd":"/","argv":[""]`):                "argv[0]: must not be empty",
		withStep("Sandbox", `"cwd":"/","argv":["@{_rootfs}"]`):      "@{_rootfs} names nothing",
		withStep("Sandbox", `"cwd":"/","argv":["@{src"]`):           "must be followed by a name",
		withStep("SandboxInstall", `"cwd":"@{out}","argv":["x"]`):   "@{out} names nothing",
		withStep("Sandbox", `"cwd":"/","argv":["x"],"env":{"A":1}`): "env.A: expected a string",

		withBuilder("Sandbox", `"_rootfs":"leaf","out":"leaf"`, `"steps":[{"name":"a",`+step+`}]`):                      `cannot be called "out"`,
		withBuilder("Sandbox", `"_rootfs":"leaf"`, `"steps":[{"name":"a b",`+step+`},{"name":"a.b",`+step+`}]`):         "steps[1]: an earlier step",
		withBuilder("Sandbox", `"_rootfs":"leaf"`, `"steps":[{"name":"a",`+step+`}],"script_config":"x"`):               "script_config: must be",
		withBuilder("Sandbox", `"_rootfs":"leaf"`, `"steps":[{"name":"a",`+step+`}],"script_config":{"a":[{"..":""}]}`): `script_config.a[0][".."]`,

		withBuilder("Command", "", `"argv":["cc"],"outputs":["a"],"host":"any"`):                                   "not among the tools",
		withBuilder("Command", "", `"argv":["cc"],"outputs":["a"],"tools":["cc"],"host":"any"`):                    "tools[0]",
		withBuilder("Command", "", `"argv":["cc"],"outputs":["../a"],`+tool):                                       "outputs[0]",
		withBuilder("Command", "", `"argv":["cc"],"outputs":["a"],"paths":{"x":"y"},`+tool):                        "paths.x: names no input",
		withBuilder("Command", `"x":"leaf","y":"leaf"`, `"argv":["cc"],"outputs":["a"],"paths":{"x":"y/x"},`+tool): `"y/x" lies below "y"`,
		withBuilder("Command", "", `"argv":["cc"],"outputs":["a"],"env":{"C":""},"cache_dirs":["C"],`+tool):        "cache_dirs",
	}
}

func TestBadRequestsNameThePlace(t *testing.T) {
	for request, want := range badRequests() {
		_, err := plan(request)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s\n got %v\nwant %s", request, err, want)
		}
	}
}

func mustPlan(t *testing.T, text string) *recipe.Plan {
	t.Helper()
	p, err := plan(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestNullIsAbsentWhereAllowed(t *testing.T) {
	mustPlan(t, withSettings(`"quiet":null,"jobs":null,"progress":{"mode":"auto","max_lines":null},"limits":{"max_connections":null}`))
}

func TestUnreachableNodesAreNotExamined(t *testing.T) {
	if p := mustPlan(t, strings.Replace(withNode(`{"tag":7}`), `["n"]`, `["leaf"]`, 1)); len(p.Nodes) != 1 {
		t.Errorf("planned %d nodes", len(p.Nodes))
	}
}

func TestSourceCannotShareABuildersKey(t *testing.T) {
	key := mustPlan(t, withNode(leaf)).Goals[0].Key
	text := withNode(`{"name":"n","tag":"Source","object_hash":"` + key.String() + `"}`)
	if _, err := plan(strings.Replace(text, `["n"]`, `["leaf","n"]`, 1)); err == nil || !strings.Contains(err.Error(), "same key") {
		t.Errorf("got %v", err)
	}
}

func TestCommandKeyCoversToolContentNotItsPlace(t *testing.T) {
	key := func(from, to string) object.BuildKey {
		return mustPlan(t, strings.Replace(withBuilder("Command", "", `"argv":["cc"],"outputs":["a","b"],`+tool), from, to, 1)).Goals[0].Key
	}
	base := key("", "")
	if key("/usr/bin/cc", "/opt/cc") != base || key(`["a","b"]`, `["b","a"],"env":{}`) != base {
		t.Error("an equal command has another key")
	}
	if key(`"00`, `"11`) == base || key(`"any"`, zeros) == base || key(`"argv"`, `"env":{"A":""},"argv"`) == base {
		t.Error("another command has the same key")
	}
}

type fakePinner struct{}

func (fakePinner) Dir() string           { return "/project" }
func (fakePinner) Host() (string, error) { return strings.Trim(zeros, `"`), nil }

func (fakePinner) Source(o *recipe.PathOrigin) (object.Hash, error) {
	return sha256.Sum256([]byte(o.Path)), nil
}

func (fakePinner) Tools(string, []string) ([]recipe.Tool, error) {
	return []recipe.Tool{{Name: "cc", Path: "/bin/cc"}}, nil
}

// FuzzRequest shows that any document is planned or refused as invalid, and
// that pinning an accepted one changes no key and is idempotent.
func FuzzRequest(f *testing.F) {
	for request := range badRequests() {
		f.Add(request)
	}
	f.Add(withStep("Sandbox", `"cwd":"@{build}","argv":["x"]`))
	f.Add(withOrigin(`{"tag":"Http","url":"http://a"}`))
	f.Add(`{"goals":["c"],"nodes":{"s":{"tag":"Source","origin":{"tag":"Path","path":"s"}},` +
		`"c":{"tag":"command","inputs":{"s":"s"},"config":{"argv":["cc"],"outputs":["o"]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		direct, err := plan(text)
		if err != nil && !errors.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		pinned, err := pin(text)
		if err != nil {
			return
		}
		again, err := pin(string(pinned))
		if err != nil || !bytes.Equal(pinned, again) {
			t.Fatalf("pinning again: %v\n%s\n%s", err, pinned, again)
		}
		for i, goal := range mustPlan(t, string(pinned)).Goals {
			if direct != nil && direct.Goals[i].Key != goal.Key {
				t.Fatalf("pinning changed the key of %s", goal.ID)
			}
		}
	})
}

func pin(text string) ([]byte, error) {
	file, err := recipe.ParseFile([]byte(text), "file", table.Kinds(), fakePinner{})
	if err != nil {
		return nil, err
	}
	return file.Pin()
}
