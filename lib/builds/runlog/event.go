// Package runlog writes and reads the logs of a run: its events, and a
// workspace for each builder that ran and each origin that was fetched.
// No identity or cache decision reads them.
package runlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"bobr/lib/builds/object"
)

// Level is an event's severity. The zero value means Info.
type Level string

// The levels.
const (
	Info  Level = "info"
	Warn  Level = "warn"
	Error Level = "error"
)

// Status says what happened. The zero value means Running.
type Status string

// The statuses.
const (
	RunStarted  Status = "run-started"
	CacheHit    Status = "cache-hit"
	Start       Status = "start"
	CacheMiss   Status = "cache-miss"
	Running     Status = "running"
	Done        Status = "done"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Cleanup     Status = "cleanup"
	RunFinished Status = "run-finished"
)

// Subject is the recipe or transfer that an event is about.
type Subject struct {
	Tag      string      `json:"tag"`
	Name     string      `json:"name"`
	BuildKey string      `json:"build_key"` // for a transfer, any id of the activity
	Hash     object.Hash `json:"object_hash,omitzero"`
}

// Details are an event's facts for programs. They never hold a credential.
type Details map[string]any

// Event is one line of a log.
type Event struct {
	Level   Level   `json:"level"`
	Status  Status  `json:"status"`
	Op      string  `json:"op,omitempty"`
	Subject Subject `json:"subject,omitzero"` // a Workspace fills it in
	Message string  `json:"message"`
	RawLog  string  `json:"raw_log,omitempty"` // the name of a file from Workspace.Raw
	Details Details `json:"details,omitempty"`
}

// line is an event as it is written.
type line struct {
	Schema     string `json:"schema"`
	Seq        int    `json:"seq"`
	SubjectSeq *int   `json:"subject_seq,omitempty"`
	Time       string `json:"ts"`
	*Event
}

func (e *Event) line(seq int, subjectSeq *int) line {
	e.Level, e.Status = cmp.Or(e.Level, Info), cmp.Or(e.Status, Running)
	return line{"bobr-build-event-v1", seq, subjectSeq, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), e}
}

// appendJSON appends a value and a newline. The values are our own, so they always encode.
func appendJSON(b []byte, value any, indent string) []byte {
	buf := bytes.NewBuffer(b)
	encoder := json.NewEncoder(buf)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value)
	return buf.Bytes()
}
