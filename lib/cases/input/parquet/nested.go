package parquet

import (
	"errors"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// A writer appends the next value of one node of the schema, taking it from the cursors
// of the leaves below. A value's definition level tells how much of its path exists, and
// its repetition level in which list it starts a new element.
type writer func(dst []byte) ([]byte, error)

func logicalType(c *pq.Column) any {
	if t := c.Type().LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

// field writes a column as its parent holds it: perhaps null, or repeated.
func (t *Table) field(c *pq.Column) (writer, error) {
	if c.Repeated() {
		return t.repeat(c, "[]", func() (writer, error) { return t.value(c) })
	}
	write, leaves, err := t.withLeaves(func() (writer, error) { return t.value(c) })
	if !c.Optional() || err != nil {
		return write, err
	}
	level := c.MaxDefinitionLevel()
	return func(dst []byte) ([]byte, error) {
		if absent, err := skipIfAbsent(leaves, level); absent || err != nil {
			return append(dst, "null"...), err
		}
		return write(dst)
	}, nil
}

// withLeaves returns the writer that build makes, and the cursors that it reads.
func (t *Table) withLeaves(build func() (writer, error)) (writer, []*cursor, error) {
	first := len(t.cursors)
	write, err := build()
	if err == nil && len(t.cursors) == first {
		err = fault.Invalid.Errorf("a group of columns is empty")
	}
	return write, t.cursors[first:], err
}

// skipIfAbsent passes the one placeholder that each leaf has for a node that is null or empty.
func skipIfAbsent(leaves []*cursor, level int) (bool, error) {
	if v, err := leaves[0].peek(); err != nil || v.DefinitionLevel() >= level {
		return false, err
	}
	for _, leaf := range leaves {
		if _, err := leaf.take(); err != nil {
			return true, err
		}
	}
	return true, nil
}

// value writes a column that is known to be there.
func (t *Table) value(c *pq.Column) (writer, error) {
	if c.Leaf() {
		return t.leaf(c), nil
	}
	if children := c.Columns(); len(children) == 1 && children[0].Repeated() {
		switch logicalType(c).(type) {
		case *format.ListType:
			return t.list(c, children[0])
		case *format.MapType:
			if len(children[0].Columns()) == 2 {
				return t.mapping(children[0])
			}
		}
	}
	return t.object(c)
}

func (t *Table) object(c *pq.Column) (writer, error) {
	children := slices.SortedFunc(slices.Values(c.Columns()), func(a, b *pq.Column) int { return strings.Compare(a.Name(), b.Name()) })
	names, writers := make([]canon.Value, len(children)), make([]writer, len(children))
	for i, child := range children {
		var err error
		if names[i], err = canon.Marshal(child.Name()); err != nil || i > 0 && child.Name() == children[i-1].Name() {
			return nil, fault.Invalid.Errorf("the column name %.60q is repeated or not UTF-8", child.Name())
		}
		if writers[i], err = t.field(child); err != nil {
			return nil, err
		}
	}
	return func(dst []byte) (_ []byte, err error) {
		dst = append(dst, '{')
		for i, write := range writers {
			if dst, err = write(append(append(canon.AppendComma(dst), names[i]...), ':')); err != nil {
				return dst, err
			}
		}
		return append(dst, '}'), nil
	}, nil
}

// list follows the format's rules for which node is the element: older writers have no
// wrapper between it and the list.
func (t *Table) list(c, repeated *pq.Column) (writer, error) {
	return t.repeat(repeated, "[]", func() (writer, error) {
		inside := repeated.Columns()
		if len(inside) != 1 || inside[0].Repeated() || repeated.Name() == "array" || repeated.Name() == c.Name()+"_tuple" {
			return t.value(repeated)
		}
		return t.field(inside[0])
	})
}

// repeat writes the occurrences of a repeated column between brackets.
func (t *Table) repeat(c *pq.Column, brackets string, element func() (writer, error)) (writer, error) {
	write, leaves, err := t.withLeaves(element)
	definition, repetition := c.MaxDefinitionLevel(), c.MaxRepetitionLevel()
	return func(dst []byte) ([]byte, error) {
		dst = append(dst, brackets[0])
		empty, err := skipIfAbsent(leaves, definition)
		for more := !empty; more && err == nil; {
			if dst, err = write(canon.AppendComma(dst)); err != nil {
				break
			}
			if len(dst) > t.end {
				return dst, feed.TooLarge("record", t.limit)
			}
			var next *pq.Value
			if next, err = leaves[0].peek(); errors.Is(err, errColumnEnded) {
				err = nil
			}
			more = next != nil && next.RepetitionLevel() >= repetition
		}
		return append(dst, brackets[1]), err
	}, err
}

// mapping writes a map as an object. A key that is not a string becomes its JSON text.
func (t *Table) mapping(pairs *pq.Column) (writer, error) {
	write, err := t.repeat(pairs, "{}", func() (writer, error) {
		key, keyErr := t.field(pairs.Columns()[0])
		value, valueErr := t.field(pairs.Columns()[1])
		return func(dst []byte) ([]byte, error) {
			start := len(dst)
			dst, err := key(dst)
			if err != nil {
				return dst, err
			}
			if dst[start] != '"' {
				dst = canon.AppendString(dst[:start], string(dst[start:]))
			}
			return value(append(dst, ':'))
		}, errors.Join(keyErr, valueErr)
	})
	var (
		parser   canon.Parser
		unsorted []byte
	)
	return func(dst []byte) ([]byte, error) {
		start := len(dst)
		dst, err := write(dst)
		if err != nil {
			return dst, err
		}
		unsorted = append(unsorted[:0], dst[start:]...)
		if dst, err = parser.Append(dst[:start], unsorted); err != nil {
			return dst, columnError(pairs, "a map repeats a key")
		}
		return dst, nil
	}, err
}

func columnError(c *pq.Column, reason string) *fault.Error {
	return fault.Invalid.Errorf("column %.60q: %s", c.Path()[0], reason)
}
