package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode/utf8"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
	"bobr/lib/fault"
)

// Template is a Go template over a case. A field that the case lacks is an error, never empty text.
type Template struct {
	parsed        *template.Template
	namesExpected bool
}

var functions = template.FuncMap{"index": index, "has": has, "json": toJSON, "letter": letter}

// placeholder is a field as Python's str.format writes it.
var placeholder = regexp.MustCompile(`\{\.?[a-z_][\w.]*\}`)

const templateHint = "templates are Go's, over the case: {{.input}}, {{.input.question}}, {{.context}}"

// ParseTemplate parses text. The name, such as "--prompt", appears in errors.
func ParseTemplate(name, text string) (*Template, error) {
	if !utf8.ValidString(text) {
		return nil, fault.Invalid.Errorf("%s: %s", name, canon.NotUTF8)
	}
	parsed, err := template.New(name).Option("missingkey=error").Funcs(functions).Parse(text)
	if err != nil {
		return nil, fault.Invalid.Errorf("%w", err).WithHint(templateHint)
	}
	return &Template{parsed: parsed, namesExpected: strings.Contains(text, "expected")}, nil
}

// constant reports whether the template gives the same text for every case, as a nil one does.
func (t *Template) constant() bool {
	return t == nil || !slices.ContainsFunc(t.parsed.Root.Nodes, func(n parse.Node) bool { return n.Type() != parse.NodeText })
}

// Render fills the template in from a case and from further fields, which take the place of the case's own.
func (t *Template) Render(source canon.Value, further ...filter.Field) (string, error) {
	data := object{}
	for name, value := range source.Members() {
		data[string(name)] = templateValue(value)
	}
	for _, field := range further {
		data[field.Name] = templateValue(field.Value)
	}
	if !t.namesExpected {
		delete(data, "expected") // so that {{.}} does not give the answer away
	}
	var text limitedText
	if err := t.parsed.Execute(&text, data); err != nil {
		return "", fault.Invalid.Errorf("%w", err).WithHint("the case has %s", fieldList(source))
	}
	return strings.ToValidUTF8(text.String(), "\uFFFD"), nil // slice may cut a character
}

// fieldList names a case's fields, and those of the objects in it, as a template would.
func fieldList(source canon.Value) string {
	var names []string
	for name, value := range source.Members() {
		if value.Kind() != canon.Object {
			names = append(names, fmt.Sprintf(".%s", name))
		}
		for inner := range value.Members() {
			names = append(names, fmt.Sprintf(".%s.%s", name, inner))
		}
	}
	return filter.Cut(strings.Join(names, ", "), 500)
}

type limitedText struct{ strings.Builder }

func (t *limitedText) Write(p []byte) (int, error) {
	if t.Len()+len(p) > filter.MaxLineBytes {
		return 0, fmt.Errorf("the template gives more than %d MiB", filter.MaxLineBytes>>20)
	}
	return t.Builder.Write(p)
}

// These types print as JSON, where Go's own would print as map[a:1], [a b] and <no value>.
type (
	object map[string]any
	list   []any
	null   bool // always false, for {{if}}
)

func (o object) String() string           { return toJSON(o) }
func (l list) String() string             { return toJSON(l) }
func (null) String() string               { return "null" }
func (null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

func templateValue(v canon.Value) any {
	switch v.Kind() {
	case canon.Text:
		return v.Text()
	case canon.Bool:
		return string(v) == "true"
	case canon.Integer, canon.Float:
		if n, ok := v.Int(); ok {
			return n
		}
		return json.Number(v)
	case canon.Array:
		elements := list{}
		for _, element := range v.Elements() {
			elements = append(elements, templateValue(element))
		}
		return elements
	case canon.Object:
		members := object{}
		for name, member := range v.Members() {
			members[string(name)] = templateValue(member)
		}
		return members
	}
	return null(false)
}

func toJSON(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // all that a template can reach came from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// index replaces the built-in, which gives "<no value>" for a missing name.
func index(v any, keys ...any) (any, error) {
	for _, key := range keys {
		var found bool
		v, found = lookUp(v, key)
		if !found {
			return nil, errors.New("no such field or element")
		}
	}
	return v, nil
}

func has(v, key any) bool {
	_, found := lookUp(v, key)
	return found
}

func lookUp(v, key any) (any, bool) {
	if members, ok := v.(object); ok {
		member, found := members[fmt.Sprint(key)]
		return member, found
	}
	elements, _ := v.(list)
	if i, ok := position(key); ok && i < len(elements) {
		return elements[i], true
	}
	return nil, false
}

// letter names the choices of a list: A for 0, B for 1.
func letter(key any) (string, error) {
	i, ok := position(key)
	if !ok || i > 'Z'-'A' {
		return "", errors.New("only 0 to 25 have letters")
	}
	return string(rune('A' + i)), nil
}

// position accepts an integer of the template or of the case.
func position(key any) (int, bool) {
	switch i := key.(type) {
	case int:
		return i, i >= 0
	case int64:
		return int(i), i >= 0
	}
	return 0, false
}
