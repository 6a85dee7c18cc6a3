package tool

import (
	"bytes"
	"encoding/json"
	"slices"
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

// fieldView is --field. A line with none of the fields prints nothing; a field that no line has is an error.
type fieldView struct {
	names  []string
	found  []bool
	others []string // the fields of the first line that lacked one
}

// pick joins the line's values with tabs. One that is absent is empty.
func (v *fieldView) pick(line []byte) (text string, ok bool) {
	values := make([]string, len(v.names))
	for i, name := range v.names {
		value, has := lookup(line, name)
		if !has {
			v.noteOthers(line)
			continue
		}
		v.found[i], ok = true, true
		values[i] = unquoted(value)
		if len(v.names) > 1 {
			values[i] = tabSeparated.Replace(values[i])
		}
	}
	return strings.Join(values, "\t"), ok
}

// tabSeparated keeps a value in its column and its line, as jq's @tsv does.
var tabSeparated = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (v *fieldView) noteOthers(line []byte) {
	if v.others != nil {
		return
	}
	for _, m := range members(line) {
		v.others = append(v.others, m.name)
	}
}

func (v *fieldView) check() error {
	missing := slices.Index(v.found, false)
	if missing < 0 || v.others == nil {
		return nil
	}
	return fault.Usage.Errorf("the output has no field %q", v.names[missing]).WithHint("its fields are %s", strings.Join(v.others, ", "))
}
