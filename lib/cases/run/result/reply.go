package result

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
)

// Reply is one line of an evaluator. Its errors quote no value, since one may hold part of a case.
type Reply struct {
	Result
	CaseID    uuid.UUID
	HasCase   bool
	HasRepeat bool

	Fault   error       // why it is not a valid result
	Dropped string      // the first member that was left out, and why
	Stop    canon.Value // set if the line is no result, but a request to stop
}

func parseReply(parser *canon.Parser, buffer *[]byte, line []byte) (r Reply) {
	var err error
	*buffer, err = parser.Append((*buffer)[:0], line)
	if syntax, ok := errors.AsType[*canon.Error](err); ok {
		return salvage(line, fmt.Errorf("not a JSON result: column %d: %s", syntax.Column, syntax.Reason))
	}
	if kind := canon.Value(*buffer).Kind(); kind != canon.Object {
		return Reply{Fault: fmt.Errorf("a result is an object with case_id and value, not %v", kind)}
	}
	members := parser.Members()
	for _, m := range members {
		r.Fault = cmp.Or(r.Fault, r.set(m))
	}
	if r.HasCase {
		r.Fault = cmp.Or(r.Fault, r.check())
		return r
	}
	if stop := member(members, "stop"); stop.Kind() == canon.Object {
		return Reply{Stop: bytes.Clone(stop)}
	}
	r.Fault = errors.New("case_id must be the id of a case")
	return r
}

func member(members []canon.Member, name string) canon.Value {
	for _, m := range members {
		if string(m.Name) == name {
			return m.Value
		}
	}
	return nil
}

// set copies one member into the reply. A null counts as absent, except as an output.
func (r *Reply) set(m canon.Member) (err error) {
	if m.Value.Kind() == canon.Null && string(m.Name) != "output" {
		return nil
	}
	switch string(m.Name) {
	case "case_id":
		r.CaseID, err = uuid.ParseBytes(m.Value.Bytes())
		r.HasCase = err == nil
		return nil
	case "repeat":
		repeat, ok := m.Value.Int()
		if !ok {
			return errors.New("repeat must be the number that the case was sent with")
		}
		r.Repeat, r.HasRepeat = int(repeat), true
	case "binding_id":
		r.BindingID, err = text(m)
	case "outcome":
		var outcome string
		outcome, err = text(m)
		r.Outcome = profile.Outcome(outcome)
	case "unit":
		r.Unit, err = text(m)
	case "message":
		r.Message, err = text(m)
		r.Message = cutText(r.Message, MaxMessageBytes)
	case "value":
		r.Value = bytes.Clone(m.Value)
	case "output":
		if len(m.Value) > MaxOutputBytes {
			return fmt.Errorf("output has %d bytes; the limit is %d", len(m.Value), MaxOutputBytes)
		}
		r.Output, r.NullOutput = bytes.Clone(m.Value), m.Value.Kind() == canon.Null
	case "answer":
		r.Answer = r.answer(m.Value)
	case "unparsed":
		r.Unparsed = string(m.Value) == "true"
	case "usage":
		r.Usage = r.usage(m)
	case "judge_usage":
		r.JudgeUsage = r.usage(m)
	case "case_hash", "case_ordinal", "source", "bindings": // what was sent, passed through
	default:
		r.drop("the unknown member %.40q; put what should be kept in output", m.Name)
	}
	return err
}

func (r *Reply) drop(format string, args ...any) {
	if r.Dropped == "" {
		r.Dropped = fmt.Sprintf(format, args...)
	}
}

func (r *Reply) answer(value canon.Value) canon.Value {
	switch {
	case len(value) <= maxKeptBytes:
		return bytes.Clone(value)
	case value.Kind() == canon.Text:
		return canon.String(cutText(value.Text(), maxKeptBytes))
	}
	r.drop("an answer of more than %d bytes that is not a string", maxKeptBytes)
	return nil
}

func (r *Reply) usage(m canon.Member) canon.Value {
	if m.Value.Kind() != canon.Object || len(m.Value) > maxUsageBytes {
		r.drop("%s, which must be an object of at most %d bytes", m.Name, maxUsageBytes)
		return nil
	}
	return bytes.Clone(m.Value)
}

func text(m canon.Member) (string, error) {
	if kind := m.Value.Kind(); kind != canon.Text {
		return "", fmt.Errorf("%s must be a string, not %v", m.Name, kind)
	}
	return m.Value.Text(), nil
}

func (r *Reply) check() error {
	r.Outcome = cmp.Or(r.Outcome, profile.Completed)
	completed, kind := r.Outcome == profile.Completed, r.Value.Kind()
	switch {
	case !completed && r.Outcome != profile.Error && r.Outcome != profile.Abstained:
		return errors.New(`outcome must be "completed", "error" or "abstained"`)
	case completed && (kind == canon.Absent || kind == canon.Array || kind == canon.Object):
		return errors.New("value must be a boolean, a number or a string")
	case !completed && kind != canon.Absent:
		return fmt.Errorf("a result whose outcome is %q has no value", r.Outcome)
	}
	return nil
}

// salvage reads what it can of a line that is not JSON, so that its case is not paid for again.
// A line that has no value, outcome or output is taken for a log message, even if it names a case.
func salvage(line []byte, cause error) Reply {
	var r Reply
	var meant bool
	for rest := line; ; {
		found := memberStart().FindSubmatchIndex(rest)
		if found == nil {
			break
		}
		name := rest[found[2]:found[3]]
		rest = rest[found[1]:]
		meant = meant || string(name) == "value" || string(name) == "outcome" || string(name) == "output"
		var text []byte
		text, rest = cutValue(rest)
		if value, err := (&canon.Parser{MaxDepth: MaxDepth - 1}).Append(nil, text); err == nil {
			_ = r.set(canon.Member{Name: name, Value: value}) // the line's own fault comes first
		}
	}
	if !meant {
		return Reply{Fault: cause}
	}
	r.Fault, r.Dropped = cause, ""
	return r
}

// cutValue splits the value that starts text from the rest. A string in single
// quotes, as Python prints one, is returned as JSON if it has nothing to escape.
func cutValue(text []byte) (value, rest []byte) {
	quoted, single := bytes.CutPrefix(text, []byte("'"))
	if !single {
		end := canon.Extent(text)
		return text[:end], text[end:]
	}
	value, rest, _ = bytes.Cut(quoted, []byte("'"))
	if bytes.ContainsAny(value, `"\`) {
		return nil, rest
	}
	return fmt.Appendf(nil, `"%s"`, value), rest
}

var memberStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["'](\w+)["']\s*:\s*`) })
