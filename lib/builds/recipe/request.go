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

	name   string // of the document, for errors; "" if the user never saw it
	kinds  []Kind
	pinner Pinner
	size   int // of the document
	all    []*Node
	nodes  map[string]*Node
}

// Settings say where and how a request is run; none enters a key. Zero values stand for the defaults.
type Settings struct {
	Store, Logs, Work, RunID string
	Quiet                    bool
	Jobs                     int
	Progress                 Progress
	Limits                   parallel.Limits
	Secondaries              canon.Value // for the providers to decode
}

// Progress shapes the live display on a terminal.
type Progress struct {
	Mode     string `json:"mode"` // "auto", "summary" or "fixed"
	MaxLines int    `json:"max_lines,omitempty"`
}

// ParseRequest reads a request for these builders from JSON text. The name is for errors.
func ParseRequest(text []byte, name string, kinds []Kind) (*Request, error) {
	return parse(text, name, kinds, nil)
}

// ParseFile is ParseRequest for a recipe file. Planning it calls pinner.
func ParseFile(text []byte, name string, kinds []Kind, pinner Pinner) (*Request, error) {
	return parse(text, name, kinds, pinner)
}

func parse(text []byte, name string, kinds []Kind, pinner Pinner) (*Request, error) {
	root, members, err := canon.Split(text, "nodes")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &Request{name: name, kinds: kinds, pinner: pinner, size: len(text)}
	r.index(members)
	if len(r.nodes) < len(members) { // an id is repeated, and Parse can say where
		_, err := canon.Parse(text)
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d := r.newDecoder()
	for i, member := range members {
		if member.Value.Kind() != canon.Object {
			d.startNode(r.all[i]).Object()
			return nil, d.failure()
		}
	}
	o := d.Start(root).Object()
	o.Get("nodes").Object()
	d.Pinnable(o, "schema").Or(`"` + Schema + `"`).OneOf(Schema)
	r.Goals = r.decodeGoals(o.Get("goals"))
	if pinner == nil {
		r.Settings = decodeSettings(o)
	}
	o.Done()
	return r, d.failure()
}

// index makes a node of each member.
func (r *Request) index(members []canon.Member) {
	r.all, r.nodes = make([]*Node, len(members)), make(map[string]*Node, len(members))
	for i, member := range members {
		node := &Node{ID: string(member.Name), value: member.Value}
		r.all[i], r.nodes[node.ID] = node, node
	}
}

func (r *Request) decodeGoals(f canon.Field) []string {
	seen := map[*Node]bool{}
	return canon.NonEmptyList(f, func(id canon.Field) string {
		node := r.nodeAt(id)
		id.Check(!seen[node], "repeats an earlier goal")
		seen[node] = true
		return id.Text()
	})
}

func decodeSettings(o canon.Fields) Settings {
	quiet := o.Get("quiet")
	return Settings{
		Store:       canon.Optional(o.Get("store"), Absolute),
		Logs:        canon.Optional(o.Get("logs"), Absolute),
		Work:        canon.Optional(o.Get("work"), Absolute),
		RunID:       canon.Optional(o.Get("run_id"), decodeRunID),
		Quiet:       quiet.Given() && quiet.Bool(),
		Jobs:        positiveOrDefault(o.Get("jobs")),
		Progress:    decodeProgress(o.Get("progress").Or(`{"mode":"auto"}`).Object()),
		Limits:      decodeLimits(o.Get("limits").Or("{}").Object()),
		Secondaries: o.Get("secondaries").Value,
	}
}

// RunIDPattern describes the ids that ValidRunID accepts.
const RunIDPattern = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"

// ValidRunID reports whether id can name a run.
func ValidRunID(id string) bool {
	return object.IsPlainName(id) && len(id) <= 64 && isWordByte(id[0]) && id[0] != '_'
}

func decodeRunID(f canon.Field) string {
	id := f.Text()
	f.Check(ValidRunID(id), "must match "+RunIDPattern)
	return id
}

func positiveOrDefault(f canon.Field) int {
	if !f.Given() {
		return 0
	}
	return int(f.Int(1, math.MaxInt32))
}

func decodeProgress(o canon.Fields) Progress {
	defer o.Done()
	p := Progress{Mode: o.Get("mode").OneOf("auto", "summary", "fixed")}
	if lines := o.Get("max_lines"); lines.Given() != (p.Mode == "fixed") {
		o.Failf("max_lines goes with the mode fixed, and only with it")
	} else if lines.Given() {
		p.MaxLines = int(lines.Int(4, math.MaxInt32))
	}
	return p
}

func decodeLimits(o canon.Fields) parallel.Limits {
	defer o.Done()
	limits := parallel.Limits{
		PerHostDefault: positiveOrDefault(o.Get("per_host_default")),
		MaxConnections: positiveOrDefault(o.Get("max_connections")),
		MaxLocalJobs:   positiveOrDefault(o.Get("max_local_jobs")),
		PerHost:        map[string]int{},
	}
	for host, limit := range o.Get("per_host").Or("{}").Members() {
		limits.PerHost[host] = int(limit.Int(1, math.MaxInt32))
	}
	return limits
}
