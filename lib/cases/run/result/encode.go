package result

import (
	"encoding/hex"
	"strconv"

	"github.com/google/uuid"

	"bobr/lib/canon"
)

// This JSON is written by hand, in canonical order, because every result of every run passes here.

// AppendMembers appends the case's members to the object in which dst ends.
func (c *Case) AppendMembers(dst []byte, outputs bool) []byte {
	dst = c.Key.AppendMembers(dst)
	if c.Repeats != nil {
		dst = append(canon.AppendName(dst, "repeats"), '[')
		for _, v := range c.Repeats {
			dst = append(v.appendMembers(append(canon.AppendComma(dst), '{')), '}')
		}
		dst = append(dst, ']')
	}
	dst = append(canon.AppendName(dst, "results"), '[')
	for _, r := range c.Results {
		if !outputs {
			r.Output = nil
		}
		dst = r.appendJSON(canon.AppendComma(dst), nil, c.Repeats != nil)
	}
	return Verdict{c.Status, c.Score}.appendMembers(append(dst, ']'))
}

func (v Verdict) appendMembers(dst []byte) []byte {
	dst = canon.AppendName(dst, "score")
	if v.Score == nil {
		dst = append(dst, "null"...)
	} else {
		dst = canon.AppendFloat(dst, *v.Score)
	}
	return appendText(dst, "status", string(v.Status))
}

// AppendJSON appends the entry as an object.
func (e *Entry) AppendJSON(dst []byte) []byte { return e.appendJSON(dst, &e.CaseID, e.Repeat > 0) }

func (r *Result) appendJSON(dst []byte, caseID *uuid.UUID, withRepeat bool) []byte {
	dst = appendValue(append(dst, '{'), "answer", r.Answer)
	dst = appendText(dst, "binding_id", r.BindingID)
	if caseID != nil {
		dst = appendID(dst, *caseID)
	}
	dst = appendValue(dst, "judge_usage", r.JudgeUsage)
	dst = appendText(dst, "message", r.Message)
	dst = appendFlag(dst, "null_output", r.NullOutput)
	dst = appendText(dst, "outcome", string(r.Outcome))
	dst = appendValue(dst, "output", r.Output)
	if withRepeat {
		dst = appendInt(dst, "repeat", r.Repeat)
	}
	dst = appendFlag(dst, "reused", r.Reused)
	if r.Score != nil {
		dst = canon.AppendFloat(canon.AppendName(dst, "score"), *r.Score)
	}
	dst = appendText(dst, "unit", r.Unit)
	dst = appendFlag(dst, "unparsed", r.Unparsed)
	dst = appendValue(dst, "usage", r.Usage)
	return append(appendValue(dst, "value", r.Value), '}')
}

// AppendMembers appends the key's members to the object in which dst ends.
func (k Key) AppendMembers(dst []byte) []byte {
	dst = hex.AppendEncode(append(canon.AppendName(dst, "case_hash"), '"'), k.Hash[:])
	return appendInt(appendID(append(dst, '"'), k.ID), "case_ordinal", k.Ordinal)
}

func appendID(dst []byte, id uuid.UUID) []byte { return appendText(dst, "case_id", id.String()) }

func appendInt(dst []byte, name string, n int) []byte {
	return strconv.AppendInt(canon.AppendName(dst, name), int64(n), 10)
}

// The next three leave out a member that is empty.

func appendText(dst []byte, name, text string) []byte {
	if text == "" {
		return dst
	}
	return canon.AppendString(canon.AppendName(dst, name), text)
}

func appendValue(dst []byte, name string, value canon.Value) []byte {
	if value == nil {
		return dst
	}
	return append(canon.AppendName(dst, name), value...)
}

func appendFlag(dst []byte, name string, set bool) []byte {
	if !set {
		return dst
	}
	return append(canon.AppendName(dst, name), "true"...)
}
