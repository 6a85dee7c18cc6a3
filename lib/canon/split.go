package canon

import (
	"context"
	"errors"
	"slices"

	"bobr/lib/parallel"
)

var errIrregular = errors.New("left to Parse")

// Split is Parse for an object whose bulk lies in one member, itself an object.
// It returns that object's members apart, and the rest with the member left empty.
// They are parsed in parallel, and never sorted. Their names are not compared: a
// caller that finds one repeated gets the error from Parse.
func Split(src []byte, name string) (rest Value, members []Member, err error) {
	if rest, members, err = splitQuickly(src, name); err == nil {
		return rest, members, nil
	}
	// Whatever is wrong, Parse says it best.
	whole, err := Parse(src)
	if err != nil || whole.Get(name).Kind() != Object {
		return whole, nil, err
	}
	return splitQuickly(whole, name)
}

func splitQuickly(src []byte, name string) (rest Value, members []Member, err error) {
	quoted, start, end := String(name), failed, failed
	scanObject(src, skipSpace(src, 0), func(found []byte, i int) int {
		if string(found) != string(quoted) {
			return valueEnd(src, i)
		}
		members = make([]Member, 0, len(src)/128)
		start, end = i, scanObject(src, i, func(found []byte, i int) int {
			end := valueEnd(src, i)
			members = append(members, Member{found, src[i:end]})
			return end
		})
		return failed
	})
	if end == failed {
		return nil, nil, errIrregular
	}
	if rest, err = Parse(slices.Concat(src[:start], []byte("{}"), src[end:])); err != nil {
		return nil, nil, err
	}
	batches := slices.Collect(slices.Chunk(members, 256))
	slices.Reverse(batches) // a member that gathers the others tends to be the last and the largest
	outs := roomFor(batches, end-start)
	err = parallel.Each(context.Background(), len(batches), func(i int) error { return parseMembers(outs[i], batches[i]) })
	return rest, members, err
}

// roomFor divides one buffer among the batches, by the size of their text, which parsing seldom adds to.
func roomFor(batches [][]Member, total int) [][]byte {
	room, outs := make([]byte, total), make([][]byte, len(batches))
	for i, batch := range batches {
		size := 0
		for _, m := range batch {
			size += len(m.Name) + len(m.Value)
		}
		outs[i], room = room[:0:size], room[size:]
	}
	return outs
}

// scanObject checks only the punctuation of the object at i, and returns its end.
// visit gets each name as written and the offset of its value, and returns the value's end.
func scanObject(src []byte, i int, visit func(name []byte, i int) int) int {
	if at(src, i) != '{' {
		return failed
	}
	if next := skipSpace(src, i+1); at(src, next) == '}' {
		return next + 1
	}
	for more := true; more; more = at(src, i) == ',' {
		name := skipSpace(src, i+1)
		if at(src, name) != '"' {
			return failed
		}
		nameEnd := stringEnd(src, name)
		i = skipSpace(src, nameEnd)
		if at(src, i) != ':' {
			return failed
		}
		i = visit(src[name:nameEnd], skipSpace(src, i+1))
		if i == failed {
			return failed
		}
		i = skipSpace(src, i)
	}
	if at(src, i) != '}' {
		return failed
	}
	return i + 1
}

// parseMembers replaces names and values as written by their checked forms.
func parseMembers(out []byte, members []Member) (err error) {
	p := Parser{MaxDepth: MaxDepth - 2}
	parse := func(text []byte) Value {
		start := len(out)
		if err == nil {
			out, err = p.Append(out, text)
		}
		return out[start:len(out):len(out)]
	}
	for i, m := range members {
		members[i] = Member{parse(m.Name).Bytes(), parse(m.Value)}
	}
	return err
}
