package canon

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

const yamlPieceBytes = 64 << 10

// yamlPieces converts a long block list a few elements at a time, because the library's
// syntax tree is up to a hundred times the size of its text. Each piece is parsed behind
// the document's head, the text before the list, whose anchors it may use. Cutting goes
// by the look of lines, but a cut inside a value leaves a piece that does not parse.
type yamlPieces struct {
	key        string // of the list; "" if it is the document
	yamlWriter        // has the bracket and the elements so far
	starts     [][2]int
}

// take converts pieces up to the last, or to the first that might mean something else by
// itself. It returns src with empty lines in their place.
func (p *yamlPieces) take(src []byte, pieceBytes int) (rest []byte, err error) {
	if len(src) <= pieceBytes {
		return src, nil
	}
	head, dash := findList(src, p.key)
	if dash == nil {
		return src, nil
	}
	rest = src[len(head):]
	headLines, taken := bytes.Count(head, []byte("\n")), 0
	for {
		var piece []byte
		var list *yaml.Node
		if size := cutList(rest, dash, max(pieceBytes, len(head))); size > 0 {
			piece = rest[:size]
			list = p.parse(slices.Concat(head, piece), headLines+1)
		}
		if list == nil {
			return slices.Concat(head, bytes.Repeat([]byte("\n"), taken), rest), nil
		}
		if p.out == nil {
			p.out = append(make([]byte, 0, len(src)), '[')
		}
		err := p.elements(list, min(len(p.key), 1))
		if e, ok := errors.AsType[*Error](err); ok && e.Line > headLines {
			e.Line += taken
		}
		if err != nil {
			return nil, err
		}
		p.noteStarts(list, taken)
		taken, rest = taken+bytes.Count(piece, []byte("\n")), rest[len(piece):]
	}
}

// parse returns the block list that starts on that line and ends the document, or else nil.
// So it does if the list has an anchor that a later piece may need, or line breaks that cutList does not see.
func (p *yamlPieces) parse(document []byte, line int) *yaml.Node {
	if bytes.Count(document, []byte("\r")) != bytes.Count(document, []byte("\r\n")) ||
		bytes.Contains(document, []byte("\u2028")) || bytes.Contains(document, []byte("\u2029")) {
		return nil
	}
	list, err := yamlRoot(document)
	if err != nil {
		return nil
	}
	if p.key != "" {
		n := len(list.Content)
		if list.Kind != yaml.MappingNode || n < 2 || list.Content[n-2].Value != p.key {
			return nil
		}
		list = list.Content[n-1]
	}
	if list.Kind != yaml.SequenceNode || list.Style != 0 || list.Line != line || hasAnchor(list) {
		return nil
	}
	return list
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

func (p *yamlPieces) noteStarts(list *yaml.Node, linesBefore int) {
	for _, element := range list.Content {
		p.starts = append(p.starts, [2]int{linesBefore + element.Line, element.Column})
	}
}

// findList returns the text before what looks like the list, and how its elements begin: their indent and a dash.
func findList(src []byte, key string) (head, dash []byte) {
	offset, keyed := 0, key == ""
	for line := range bytes.Lines(src) {
		if text := bytes.TrimLeft(line, " "); keyed && startsElement(text, []byte("-")) {
			return src[:offset], line[:len(line)-len(text)+1]
		}
		offset, keyed = offset+len(line), keyed || bytes.HasPrefix(line, []byte(key+":"))
	}
	return nil, nil
}

func startsElement(line, dash []byte) bool {
	after := at(line, len(dash))
	return bytes.HasPrefix(line, dash) && (after == ' ' || after == '\r' || after == '\n')
}

// cutList returns the offset of the first element of list that starts after size bytes, or 0 if the list ends before one.
func cutList(list, dash []byte, size int) (offset int) {
	for line := range bytes.Lines(list) {
		text := bytes.TrimLeft(line, " \r\n")
		if startsElement(line, dash) {
			if offset >= size {
				return offset
			}
		} else if len(text) > 0 && text[0] != '#' && len(line)-len(text) < len(dash) {
			break
		}
		offset += len(line)
	}
	return 0
}
