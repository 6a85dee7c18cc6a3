package filter

import (
	"cmp"
	"errors"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Stop is the member "stop" of the line with which a filter says that it ends early. A pipe shows
// only its last exit status, so this is how the cause gets to its end. Results may still follow it.
type Stop struct {
	Program  string     `json:"program"`
	Category fault.Kind `json:"category"`
	Message  string     `json:"message"`
	Hint     string     `json:"hint,omitempty"`
}

func (s *Stop) Error() string { return s.Program + " stopped: " + s.Message }

// Unwrap gives the stop its category and hint.
func (s *Stop) Unwrap() error {
	return &fault.Error{Kind: cmp.Or(s.Category, fault.Failed), Err: errors.New(s.Message), Hint: s.Hint}
}

// stop returns the Stop that the line is, or nil.
func (l *Line) stop() *Stop {
	var stop Stop
	if len(l.members) != 1 || l.Get("stop") == nil || l.Get("stop").DecodeKnown(&stop) != nil {
		return nil
	}
	return &stop
}

func stopLine(program string, cause error) []byte {
	stop, forwarded := errors.AsType[*Stop](cause)
	if !forwarded {
		stop = &Stop{program, fault.KindOf(cause), validText(cause.Error()), validText(fault.HintOf(cause))}
	}
	return Format(Field{"stop", canon.MustMarshal(stop)})
}

// validText replaces the bytes that JSON cannot hold, as a file's name may have.
func validText(text string) string { return string([]rune(text)) }
