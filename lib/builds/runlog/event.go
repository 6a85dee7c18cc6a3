// Package runlog writes and reads the logs of a run: its events, and a
// workspace for each builder that ran and each origin that was fetched.
// No identity or cache decision reads them.
package runlog

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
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
	Hash     object.Hash `json:"object_hash"`
}

// Details are an event's facts for programs. They never hold a credential.
type Details map[string]any

// Event is one line of a log.
type Event struct {
	Level   Level   `json:"level"`
	Status  Status  `json:"status"`
	Op      string  `json:"op"`
	Subject Subject `json:"subject"` // left out if it has no tag; a Workspace fills it in
	Message string  `json:"message"`
	RawLog  string  `json:"raw_log"` // the name of a file from Workspace.Raw
	Details Details `json:"details"`
}

const timeLayout = "2006-01-02T15:04:05.000Z"

// appendLine appends the event's line. A negative subjectSeq is left out.
// It is written by hand because a large run logs a hundred thousand lines a second.
func (e *Event) appendLine(b []byte, seq, subjectSeq int) []byte {
	b = strconv.AppendInt(append(b, `{"schema":"bobr-build-event-v1","seq":`...), int64(seq), 10)
	if subjectSeq >= 0 {
		b = strconv.AppendInt(append(b, `,"subject_seq":`...), int64(subjectSeq), 10)
	}
	b = append(time.Now().UTC().AppendFormat(append(b, `,"ts":"`...), timeLayout), '"')
	b = appendText(b, `,"level":`, string(cmp.Or(e.Level, Info)))
	b = appendText(b, `,"status":`, string(cmp.Or(e.Status, Running)))
	if e.Op != "" {
		b = appendText(b, `,"op":`, e.Op)
	}
	if s := e.Subject; s.Tag != "" {
		b = s.appendMembers(append(b, `,"subject":{`...))
		if !s.Hash.IsZero() {
			b = append(s.Hash.AppendHex(append(b, `,"object_hash":"`...)), '"')
		}
		b = append(b, '}')
	}
	b = appendText(b, `,"message":`, e.Message)
	if e.RawLog != "" {
		b = appendText(b, `,"raw_log":`, e.RawLog)
	}
	if len(e.Details) > 0 {
		if details, err := json.Marshal(e.Details); err == nil {
			b = append(append(b, `,"details":`...), details...)
		}
	}
	return append(b, "}\n"...)
}

func (s Subject) appendMembers(b []byte) []byte {
	return appendText(appendText(appendText(b, `"tag":`, s.Tag), `,"name":`, s.Name), `,"build_key":`, s.BuildKey)
}

// appendText appends literal JSON and then a string, which may quote a file name that is not UTF-8.
func appendText(b []byte, literal, text string) []byte {
	return canon.AppendString(append(b, literal...), strings.ToValidUTF8(text, "\uFFFD"))
}
