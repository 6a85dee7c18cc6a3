package convert

import (
	"bytes"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// appendLabel appends a string as it is, and a number or boolean as its text.
func appendLabel(dst []byte, v canon.Value, what string, from *Selector) ([]byte, error) {
	switch kind := v.Kind(); kind {
	case canon.Text:
		return append(dst, v...), nil
	case canon.Integer, canon.Float, canon.Bool:
		return canon.AppendString(dst, v), nil
	default:
		return dst, fault.Invalid.Errorf("%s in %q must be a string, a number or a boolean, not %v", what, from.text, kind)
	}
}

func (m *mapper) appendGroup(dst []byte) ([]byte, error) {
	if m.group == nil {
		return dst, nil
	}
	v := m.take(m.group)
	if v == nil || v.Kind() == canon.Null {
		return dst, nil
	}
	return appendLabel(append(dst, `"case_group":`...), v, "the group", m.group)
}

// collectTags writes the record's tags to m.tagList, an array without its closing bracket.
func (m *mapper) collectTags(file string) (err error) {
	m.tagList = append(m.tagList[:0], '[')
	for _, s := range m.tags {
		switch v := m.take(s); {
		case v == nil, v.Kind() == canon.Null, string(v) == `""`:
		case v.Kind() == canon.Array:
			for _, tag := range v.Elements() {
				if m.tagList, err = appendLabel(canon.AppendComma(m.tagList), tag, "a tag", s); err != nil {
					return err
				}
			}
		case v.Kind() == canon.Text && len(m.separator) > 0:
			m.splitTags(v.Bytes())
		default:
			if m.tagList, err = appendLabel(canon.AppendComma(m.tagList), v, "a tag", s); err != nil {
				return err
			}
		}
	}
	if m.fileTags != nil {
		m.tagList = append(canon.AppendComma(m.tagList), m.fileTags[file]...)
	}
	return nil
}

// splitTags cuts text at each separator that follows no backslash, and trims the pieces.
func (m *mapper) splitTags(text []byte) {
	var tag []byte
	for more := true; more; {
		var piece []byte
		piece, text, more = bytes.Cut(text, m.separator)
		if literal, escaped := bytes.CutSuffix(piece, []byte(`\`)); escaped && more {
			tag = append(append(tag, literal...), m.separator...)
			continue
		}
		piece = bytes.TrimSpace(append(tag, piece...))
		if len(piece) > 0 {
			m.tagList = canon.AppendString(canon.AppendComma(m.tagList), piece)
		}
		tag = tag[:0]
	}
}
