package recipe

import (
	"fmt"
	"math"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/parallel"
)

const (
	// Schema names the format of a request.
	Schema = "bobr-request-v6"
	// MaxBytes is the size of the largest request or recipe file.
	MaxBytes = 256 << 20
)

// Request is a parsed request whose nodes have not been examined yet.
type Request struct {
	Goals []string
	Settings
	decoder
	all []Node
}

// Settings say where and how a request is run; none enters a key. Zero values stand for the defaults.
type Settings struct {
	Store, Logs, Work, RunID string
	Quiet                    bool
	Jobs                     int
	Progress                 Progress
	Limits                   parallel.Limits
	Secondaries              canon.Value `json:",omitempty"` // for the providers to decode
}

// Progress shapes the live display on a terminal.
type Progress struct {
	Mode     string `json:"mode"` // "auto", "summary" or "fixed"
	MaxLines int    `json:"max_lines,omitempty"`
}

// ParseRequest reads a request from JSON text. The name is for errors.
func ParseRequest(text []byte, name string) (*Request, error) {
	r, err := newRequest(text, name, nil)
	if err != nil {
		return nil, err
	}
	document := r.root
	f := r.object(document, 2, "goals", "nodes", "schema",
		"store", "logs", "work", "run_id", "quiet", "jobs", "progress", "limits", "secondaries")
	r.oneOf(r.defaulted(document, f[2], "schema"), Schema)
	r.Settings = Settings{
		Store: r.absolute(f[3]), Logs: r.absolute(f[4]), Work: r.absolute(f[5]), RunID: r.text(f[6]),
		Quiet: given(f[7]) && r.boolean(f[7]), Jobs: r.positive(f[8]),
		Progress: r.progress(f[9]), Limits: r.limits(f[10]), Secondaries: f[11],
	}
	r.check(!present(f[6]) || ValidRunID(r.RunID), f[6], "must match "+RunIDPattern)
	r.graph(f[0], f[1])
	return r, r.err
}

// RunIDPattern describes the ids that ValidRunID accepts.
const RunIDPattern = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"

// ValidRunID reports whether id can name a run.
func ValidRunID(id string) bool {
	return object.IsPlainName(id) && len(id) <= 64 && isWordByte(id[0]) && id[0] != '_'
}

func newRequest(text []byte, name string, pinner Pinner) (*Request, error) {
	root, members, err := canon.Split(text, "nodes")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &Request{all: make([]Node, len(members))}
	r.decoder = decoder{name: name, root: root, current: root, nodes: make(map[string]*Node, len(members)), arch: Arch(), pinner: pinner}
	for i, member := range members {
		node := &r.all[i]
		node.ID, node.value = borrow(member.Name), member.Value
		r.nodes[node.ID] = node
	}
	return r, nil
}

// graph checks the shape of the nodes, and the goals.
func (r *Request) graph(goals, nodes canon.Value) {
	r.is(nodes, canon.Object)
	for i := range r.all {
		r.is(r.all[i].value, canon.Object)
	}
	seen := map[string]bool{}
	r.Goals = nonEmptyList(&r.decoder, goals, func(v canon.Value) string {
		id := r.text(v)
		if r.nodes[id] == nil {
			r.fail(v, "there is no node %q", id)
		}
		r.check(!seen[id], v, "repeats an earlier goal")
		seen[id] = true
		return id
	})
}

func (d *decoder) positive(v canon.Value) int {
	if !given(v) {
		return 0
	}
	return int(d.integer(v, 1, math.MaxInt32))
}

func (d *decoder) progress(v canon.Value) Progress {
	if !present(v) {
		return Progress{Mode: "auto"}
	}
	f := d.object(v, 1, "mode", "max_lines")
	p := Progress{Mode: d.oneOf(f[0], "auto", "summary", "fixed")}
	d.check(given(f[1]) == (p.Mode == "fixed"), v, "max_lines goes with the mode fixed, and only with it")
	if given(f[1]) {
		p.MaxLines = int(d.integer(f[1], 4, math.MaxInt32))
	}
	return p
}

func (d *decoder) limits(v canon.Value) parallel.Limits {
	f := d.object(v, 0, "per_host_default", "max_connections", "max_local_jobs", "per_host")
	l := parallel.Limits{PerHostDefault: d.positive(f[0]), MaxConnections: d.positive(f[1]), MaxLocalJobs: d.positive(f[2])}
	if d.is(f[3], canon.Object) {
		l.PerHost = map[string]int{}
		for host, value := range f[3].Members() {
			l.PerHost[string(host)] = int(d.integer(value, 1, math.MaxInt32))
		}
	}
	return l
}
