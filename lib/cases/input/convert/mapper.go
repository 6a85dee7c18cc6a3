package convert

import (
	"bytes"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// recordDepth leaves a level for the object that holds a record's columns within its case.
const recordDepth = dataset.MaxDepth - 1

// A mapper makes cases of records on one goroutine.
type mapper struct {
	*plan
	record
	parser   canon.Parser
	text     []byte // the record's canonical JSON, then that of its JSON columns
	ids      *IDs
	tagList  []byte
	document bool           // the record may be all of its file
	members  []canon.Member // of the case being written
	written  int            // where the last of them ends
}

// convert is a dataset.Converter.
func (m *mapper) convert(dst []byte, c *feed.Chunk, i, ordinal int) ([]byte, []canon.Member, error) {
	if err := m.read(c, i); err != nil {
		return dst, nil, err
	}
	m.document = m.mayBeDocument && ordinal == 0 && len(c.Records) == 1 && c.Place(i).Column == 1 && !c.Generated
	if m.document {
		m.byColumns = byColumns(m.columns)
	} else if ordinal == 1 {
		m.several.Store(true)
	}
	m.members, m.written = m.members[:0], len(dst)+1
	dst, err := m.appendCase(append(dst, '{'), c.Place(i), ordinal)
	if m.unseen() != nil {
		m.note(&m.record)
	}
	return append(dst, '}'), m.members, err
}

// appendCase writes the members in their sorted order.
func (m *mapper) appendCase(dst []byte, at feed.Place, ordinal int) ([]byte, error) {
	dst, err := m.appendGroup(dst)
	if err != nil {
		return dst, err
	}
	dst, _ = m.appendParts(m.endMember(dst), "context", m.context)
	dst, _ = m.appendParts(m.endMember(dst), "expected", m.expected)
	dst, sourceID, err := m.appendID(m.endMember(dst), ordinal)
	if err != nil {
		return dst, err
	}
	dst, found := m.appendParts(m.endMember(dst), "input", m.input)
	if !found {
		return dst, m.lacks(m.input[0].Selector)
	}
	if len(m.input) == 1 {
		m.noteOddInput(m.take(m.input[0].Selector), at, ordinal)
	}
	if err := m.collectTags(at.File); err != nil {
		return dst, err
	}
	dst = m.endMember(m.appendMetadata(m.endMember(dst)))
	if sourceID != nil {
		dst = m.endMember(append(append(dst, `,"source_id":`...), sourceID...))
	}
	if len(m.tagList) > 1 {
		dst = m.endMember(append(append(append(dst, `,"tags":`...), m.tagList...), ']'))
	}
	return m.endMember(append(append(dst, `,"task_type":`...), m.taskType...)), nil
}

// endMember notes the member, if any, that dst has gained, so that nobody has to look
// through the case for it. It returns dst.
func (m *mapper) endMember(dst []byte) []byte {
	if text := slices.Clip(dst[m.written:]); len(text) > 0 {
		quote, colon := slices.Index(text, '"'), slices.Index(text, ':')
		m.members = append(m.members, canon.Member{Name: text[quote+1 : colon-1], Value: text[colon+1:]})
		m.written = len(dst)
	}
	return dst
}

// read loads a record's columns.
func (m *mapper) read(c *feed.Chunk, i int) (err error) {
	object, parsed := canon.Value(c.Text(i)), false
	switch {
	case c.Decode != nil:
		m.text, err = c.Decode(m.text[:0], object)
		object = m.text
	case !c.Canonical:
		m.parser.MaxDepth = recordDepth
		m.text, err = m.parser.Append(m.text[:0], object)
		object, parsed = m.text, true
	default:
		m.text = m.text[:0]
	}
	if err != nil {
		return err
	}
	if err := checkRecord(object); err != nil {
		return err
	}
	m.columns = m.columns[:0]
	if parsed {
		m.columns = append(m.columns, m.parser.Members()...)
	} else {
		m.columns = object.AppendMembers(m.columns)
	}
	m.used = append(m.used[:0], make([]bool, len(m.columns))...)
	return m.parseJSONColumns()
}

func checkRecord(v canon.Value) error {
	if v.Kind() != canon.Object {
		return fault.Invalid.Errorf("a record must be an object, not %v", v.Kind())
	}
	return nil
}

// parseJSONColumns replaces strings by the JSON that they hold; a blank one is null.
func (m *mapper) parseJSONColumns() (err error) {
	m.parser.MaxDepth = recordDepth - 1
	for _, s := range m.json {
		i := m.index(s.text)
		if i < 0 {
			continue
		}
		s.seen.Store(true)
		value, start := &m.columns[i].Value, len(m.text)
		if value.Kind() != canon.Text {
			continue
		}
		if text := value.Bytes(); len(bytes.TrimSpace(text)) == 0 {
			m.text = append(m.text, "null"...)
		} else if m.text, err = m.parser.Append(m.text, text); err != nil {
			return fault.Invalid.Errorf("column %q is not JSON: within it, %s", s.text, err.Error()).
				WithHint("without --json the column is kept as text")
		}
		*value = slices.Clip(m.text[start:])
	}
	return nil
}

// lacks is the error for a record without a part that every record needs.
func (m *mapper) lacks(s *Selector) error {
	err := unknownColumn("the record has no", s, m.names())
	if i := m.index("schema"); i >= 0 && m.columns[i].Value.Text() == dataset.UploadSchema {
		return err.WithHint("this is a native dataset, which needs no --input")
	}
	if err.Hint != "" || m.index(s.column) >= 0 {
		return err
	}
	switch r, found := findRoute(m.columns, s.column, 1); {
	case !found:
		return err
	case r.lists:
		return err.WithHint("if the records lie further in, add %s", shellWords(r.flags(m.document)))
	default:
		return err.WithHint("name part of a column with a JSON Pointer: /%s/%s", strings.Join(r.steps, "/"), strings.TrimPrefix(s.text, "/"))
	}
}

// appendParts appends the member name with one part's value, or with an object of
// several. It reports whether the record has any of them.
func (m *mapper) appendParts(dst []byte, name string, parts []part) ([]byte, bool) {
	if len(parts) == 0 {
		return dst, false
	}
	start, found := len(dst), false
	dst = canon.AppendName(dst, name)
	if len(parts) > 1 {
		dst = append(dst, '{')
	}
	for _, p := range parts {
		if v := m.take(p.Selector); v != nil {
			if len(parts) > 1 {
				dst = canon.AppendName(dst, p.name)
			}
			dst, found = append(dst, v...), true
		}
	}
	if !found {
		return dst[:start], false
	}
	if len(parts) > 1 {
		dst = append(dst, '}')
	}
	return dst, true
}

// appendID appends the id that follows from the record's own, or else from its position.
func (m *mapper) appendID(dst []byte, ordinal int) (_ []byte, sourceID canon.Value, err error) {
	if m.id != nil {
		sourceID = m.take(m.id)
		if err := m.checkID(sourceID); err != nil {
			return dst, nil, err
		}
	}
	dst = append(canon.AppendComma(dst), `"id":"`...)
	return append(dataset.AppendUUID(dst, m.ids.Derive(sourceID, ordinal)), '"'), sourceID, nil
}

func (m *mapper) checkID(id canon.Value) error {
	const hint = "name another column with --id, or none to number the records"
	switch kind := id.Kind(); {
	case kind == canon.Absent:
		return m.lacks(m.id)
	case kind != canon.Text && kind != canon.Integer:
		return fault.Invalid.Errorf("the id in %q must be a string or an integer, not %v", m.id.text, kind).WithHint(hint)
	case string(id) == `""`:
		return fault.Invalid.Errorf("the id in %q is empty", m.id.text).WithHint(hint)
	case bytes.IndexByte(id.Bytes(), 0) >= 0:
		return fault.Invalid.Errorf("the id in %q holds a NUL character", m.id.text).WithHint(hint)
	}
	return nil
}

func (m *mapper) appendMetadata(dst []byte) []byte {
	if !slices.Contains(m.used, false) {
		return dst
	}
	dst = append(dst, `,"metadata":{`...)
	for i, column := range m.columns {
		if !m.used[i] {
			dst = append(canon.AppendName(dst, column.Name), column.Value...)
		}
	}
	return append(dst, '}')
}
