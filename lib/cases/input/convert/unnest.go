package convert

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

const (
	// everyMember, given in place of a column to unnest, makes a record of each member.
	everyMember = "*"
	// keyColumn then holds the member's name.
	keyColumn = "key"
)

// An unnester makes a record of each element of a list inside the records that it reads.
// It holds one of those at a time, however many it becomes.
type unnester struct {
	from    feed.Reader
	columns []string // one for each level
	warn    func(format string, args ...any)

	source feed.Chunk
	read   int     // records of source that were opened
	levels []level // the lists being read, outermost first
	parser canon.Parser
	text   []byte
	err    error // comes after the records before it

	empty      int // lists without elements
	firstEmpty feed.Place
}

// A level is a list whose elements share the other columns of their record.
type level struct {
	shared   []canon.Member
	elements []canon.Member // named as they are called if they are not objects
}

func unnest(ctx context.Context, from feed.Reader, columns []string) feed.Reader {
	return &unnester{
		from: from, columns: columns, parser: canon.Parser{MaxDepth: recordDepth},
		warn: func(format string, args ...any) { observe.Warnf(ctx, format, args...) },
	}
}

// Next implements feed.Reader. Each record has the place of the outermost one around it.
func (u *unnester) Next(c *feed.Chunk) error {
	c.Reset("")
	c.Generated, c.Canonical = true, true
	for u.err == nil && !c.Full() {
		u.err = u.step(c)
	}
	if len(c.Records) > 0 {
		return nil
	}
	if errors.Is(u.err, io.EOF) && u.empty > 0 {
		u.warn("%v: a list to unnest is empty or null, so the columns beside it are in no case (%d such in all)", u.firstEmpty, u.empty)
		u.empty = 0
	}
	return u.err
}

// step opens or closes a level, or adds a record to c.
func (u *unnester) step(c *feed.Chunk) error {
	depth := len(u.levels)
	if depth == 0 {
		return u.openRecord()
	}
	inner := &u.levels[depth-1]
	if len(inner.elements) == 0 {
		u.levels = u.levels[:depth-1]
		return nil
	}
	columns := inner.take(u.columns[depth-1])
	if depth < len(u.columns) {
		return u.openList(columns)
	}
	start, at := len(c.Data), u.place()
	c.Data = append(c.Data, '{')
	for _, column := range columns {
		c.Data = append(canon.AppendName(c.Data, column.Name), column.Value...)
	}
	c.File, c.Data = at.File, append(c.Data, '}')
	c.Records = append(c.Records, feed.Record{Start: start, End: len(c.Data), Line: at.Line, Column: at.Column})
	return nil
}

func (u *unnester) place() feed.Place { return u.source.Place(u.read - 1) }

func (u *unnester) openRecord() (err error) {
	if u.read == len(u.source.Records) {
		if err := u.from.Next(&u.source); err != nil {
			return err
		}
		u.read = 0
	}
	u.read++
	decode := u.source.Decode
	if decode == nil {
		decode = u.parser.Append
	}
	if u.text, err = decode(u.text[:0], u.source.Text(u.read-1)); err == nil {
		err = checkRecord(u.text)
	}
	if err != nil {
		return u.source.Blame(u.read-1, err)
	}
	return u.openList(canon.Value(u.text).AppendMembers(nil))
}

// openList adds a level for the next list to unnest, which is among these columns.
func (u *unnester) openList(columns []canon.Member) error {
	name, r := u.columns[len(u.levels)], record{columns: columns}
	l := level{elements: columns}
	if name != everyMember {
		i := r.index(name)
		if i < 0 {
			return u.place().Blame(nil, unknownColumn("the record has no list", NewSelector(name), r.names()))
		}
		list := columns[i]
		l = level{shared: slices.Delete(columns, i, i+1)}
		switch kind := list.Value.Kind(); kind {
		case canon.Array, canon.Null:
			for _, element := range list.Value.Elements() {
				l.elements = append(l.elements, canon.Member{Name: list.Name, Value: element})
			}
		case canon.Object:
			l.elements = []canon.Member{list}
		default:
			return u.place().Blame(nil, fault.Invalid.Errorf("--unnest takes a list or an object, but %q is %v", name, kind))
		}
	}
	if len(l.elements) == 0 {
		u.empty++
		if u.empty == 1 {
			u.firstEmpty = u.place()
		}
	}
	u.levels = append(u.levels, l)
	return nil
}

// take returns the sorted columns of the next element. A shared column whose name the
// element uses gains the prefix parent_.
func (l *level) take(unnested string) []canon.Member {
	element, shared := l.elements[0], record{columns: l.shared}
	l.elements = l.elements[1:]
	if unnested == everyMember {
		shared.columns = []canon.Member{{Name: []byte(keyColumn), Value: canon.AppendString(nil, element.Name)}}
		element.Name = []byte("value")
	}
	own := record{columns: []canon.Member{element}}
	if element.Value.Kind() == canon.Object {
		own.columns = element.Value.AppendMembers(nil)
	}
	columns := slices.Concat(own.columns, shared.columns)
	var renamed map[string]bool
	for i, column := range shared.columns {
		name := string(column.Name)
		if own.index(name) < 0 {
			continue
		}
		for own.index(name) >= 0 || shared.index(name) >= 0 || renamed[name] {
			name = "parent_" + name
		}
		if renamed == nil {
			renamed = map[string]bool{}
		}
		columns[len(own.columns)+i].Name, renamed[name] = []byte(name), true
	}
	slices.SortFunc(columns, func(a, b canon.Member) int { return bytes.Compare(a.Name, b.Name) })
	return columns
}
