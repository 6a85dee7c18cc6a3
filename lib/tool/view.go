package tool

import (
	"bytes"
	"encoding/json"
	"strings"

	"bobr/lib/fault"
)

type member struct {
	name  string
	value json.RawMessage
}

// members lists an object's members in the order written; anything else has none.
func members(object []byte) []member {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil
	}
	var all []member
	for decoder.More() {
		token, err := decoder.Token()
		name, _ := token.(string)
		m := member{name: name}
		if err != nil || decoder.Decode(&m.value) != nil {
			return nil
		}
		all = append(all, m)
	}
	return all
}

// lookup finds a member by its name, or by a dotted path.
func lookup(object []byte, path string) (json.RawMessage, bool) {
	all := members(object)
	for _, m := range all {
		if m.name == path {
			return m.value, true
		}
	}
	for _, m := range all {
		if rest, ok := strings.CutPrefix(path, m.name+"."); ok {
			return lookup(m.value, rest)
		}
	}
	return nil, false
}

// unquoted is a string's text, and any other value's JSON.
func unquoted(value json.RawMessage) string {
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// fieldView is --field. A line without the field prints nothing; no line having it is an error.
type fieldView struct {
	name   string
	found  bool
	others []string // the fields of the first line that lacked it
}

func (v *fieldView) pick(line []byte) (string, bool) {
	if value, ok := lookup(line, v.name); ok {
		v.found = true
		return unquoted(value), true
	}
	if v.others == nil {
		for _, m := range members(line) {
			v.others = append(v.others, m.name)
		}
	}
	return "", false
}

func (v *fieldView) check() error {
	if v.found || v.others == nil {
		return nil
	}
	return fault.Usage.Errorf("the output has no field %q", v.name).WithHint("its fields are %s", strings.Join(v.others, ", "))
}
