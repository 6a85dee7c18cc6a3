package cache

import (
	"encoding/binary"
	"io"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// A result is one file: a header line, the length of its table, the table of
// outputs, and then the content of each output that has some, in their order.
const (
	resultHeader  = "bobr-command-result-v1\n"
	maxTableBytes = 128 << 20
)

// action is what restoring does for an output. It is stored, so new ones go at the end.
type action uint8

const (
	writeFile action = iota
	makeDir
	makeSymlink // its content is the target
	remove
	setMode // of what is there
	touch   // setMode, and the present time
	printStdout
	printStderr
	seekStdin // its content is the position, in decimal

	lastAction = seekStdin
)

// form says how an output's content is stored.
type form uint8

const (
	verbatim form = iota
	markedText
	gccDependencies // markedText, with the lines unwrapped
	clangDependencies

	lastForm = clangDependencies
)

// output is one effect of a command. Paths are in the order of restoring, a directory before what it holds.
type output struct {
	action action
	path   string // portable
	mode   mode
	form   form
	size   int64

	// While it is being stored, its content is that of the change or else text.
	change *trace.Change
	text   string
}

func (o *output) hasPath() bool { return o.action < printStdout }

// isHeld reports whether restoring holds its content in memory.
func (o *output) isHeld() bool { return o.action != writeFile || o.form != verbatim }

func encodeTable(outputs []output) []byte {
	var table encoder
	table.number(uint64(len(outputs)))
	for _, o := range outputs {
		table.number(uint64(o.action))
		table.text(o.path)
		table.number(uint64(o.mode.number()))
		table.number(uint64(o.form))
		table.number(uint64(o.size))
	}
	return append(binary.BigEndian.AppendUint32([]byte(resultHeader), uint32(len(table.data))), table.data...)
}

// readTable returns the outputs of a result of that size, and the offset of their content.
func readTable(result io.ReaderAt, size int64) (outputs []output, contentStart int64, _ error) {
	const leastOutputBytes = 5
	head := make([]byte, len(resultHeader)+4)
	if _, err := result.ReadAt(head, 0); err != nil || !strings.HasPrefix(string(head), resultHeader) {
		return nil, 0, errMalformed
	}
	tableBytes := int64(binary.BigEndian.Uint32(head[len(resultHeader):]))
	contentStart = int64(len(head)) + tableBytes
	if tableBytes > maxTableBytes || contentStart > size {
		return nil, 0, errMalformed
	}
	table := make([]byte, tableBytes)
	if _, err := result.ReadAt(table, int64(len(head))); err != nil {
		return nil, 0, err
	}

	d := decoder{data: table}
	outputs = make([]output, d.number(min(trace.MaxPaths, uint64(tableBytes/leastOutputBytes))))
	left, held := size-contentStart, int64(0)
	for i := range outputs {
		o := &outputs[i]
		o.action, o.path = action(d.number(uint64(lastAction))), string(d.bytes())
		o.mode, o.form = modeOf(uint32(d.number(uint64(mode{kept, 0}.number())))), form(d.number(uint64(lastForm)))
		o.size = int64(d.number(uint64(left)))
		left -= o.size
		if o.isHeld() {
			held += o.size
		}
		if o.hasPath() == (o.path == "") || held > maxHeldBytes {
			d.fail()
		}
	}
	if left != 0 {
		d.fail()
	}
	return outputs, contentStart, d.finish()
}

// maxHeldBytes is room for both streams, and for dependency files and symlinks.
const maxHeldBytes = 3 * trace.MaxPrinted

// readResult passes the content of each output to the writer that open returns for it, if any, and closes
// that. If it fails, they may have been given anything: the object's hash is known only at its end.
func (j *job) readResult(hash object.Hash, open func(*output) (io.WriteCloser, error)) ([]output, error) {
	result, err := j.Store.Open(hash)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	outputs, contentStart, err := readTable(result, result.Size)
	if err != nil {
		return nil, err
	}
	s := &splitter{outputs: outputs, open: open, left: contentStart}
	err = result.CopyTo(j.ctx, s)
	if s.current != nil {
		_ = s.current.Close()
	}
	return outputs, err
}

// splitter is the writer behind readResult. It starts by skipping the table.
type splitter struct {
	outputs []output
	open    func(*output) (io.WriteCloser, error)
	current io.WriteCloser
	left    int64
}

func (s *splitter) Write(data []byte) (int, error) {
	total := len(data)
	for {
		n := min(int64(len(data)), s.left)
		if s.current != nil && n > 0 {
			if _, err := s.current.Write(data[:n]); err != nil {
				return 0, err
			}
		}
		data, s.left = data[n:], s.left-n
		if s.left > 0 {
			return total, nil
		}
		if finished := s.current; finished != nil {
			s.current = nil
			if err := finished.Close(); err != nil {
				return 0, err
			}
		}
		if len(s.outputs) == 0 {
			return total, nil
		}
		next, err := s.open(&s.outputs[0])
		if err != nil {
			return 0, err
		}
		s.current, s.left, s.outputs = next, s.outputs[0].size, s.outputs[1:]
	}
}

// gatherer is a writer for readResult that hands over all of an output's content at its end.
type gatherer struct {
	strings.Builder
	done func(content string) error
}

func (g *gatherer) Close() error { return g.done(g.String()) }

// localContent is the content of a held output as it is in this checkout.
func (j *job) localContent(o *output, stored string) string {
	if o.form == verbatim {
		return stored
	}
	return wrapDependencies(j.place.localText(stored), o.form)
}

func (j *job) pathsOf(outputs []output) (paths []string) {
	for _, o := range outputs {
		if o.hasPath() {
			paths = append(paths, j.place.local(o.path))
		}
	}
	return paths
}
