package cache

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// This file turns what a command changed and printed into a result.

func (r *run) describeOutputs() {
	changes := slices.SortedFunc(slices.Values(r.record.Changes), func(a, b *trace.Change) int { return strings.Compare(a.Real, b.Real) })
	gone := map[string]bool{} // the directories that were removed with all that they held
	for _, c := range changes {
		if c.Stat.Kind == object.Dir && c.After.Kind != object.Dir {
			gone[c.Real] = true
		}
		if !gone[filepath.Dir(c.Real)] {
			r.outputs = append(r.outputs, r.describeChange(c))
		}
	}
	r.describeStream(printStdout, r.record.Stdout, r.flags.textToStdout)
	r.describeStream(printStderr, r.record.Stderr, false)
	if r.record.Stdin&trace.Read != 0 && r.stdin.isRegular() {
		r.outputs = append(r.outputs, textOutput(output{action: seekStdin}, strconv.FormatInt(lookAtStdin(r.cmd.Stdin).offset, 10)))
	}
}

func textOutput(o output, text string) output {
	o.text, o.size, o.change = text, int64(len(text)), nil
	return o
}

func (r *run) describeChange(c *trace.Change) output {
	o := output{path: r.portablePath(c.Path)}
	if c.After.Kind == object.File || c.After.Kind == object.Dir {
		o.mode = r.modeFor(c)
		r.notePrivacy(c.Real, c.After.Mode)
	}
	if !c.InNewDir && (c.After.Kind == object.File || c.After.Kind == object.Symlink) {
		r.add(fact{outputFact, o.mode.number(), o.path}, r.outputState(o.mode, c.Entry))
	}
	switch {
	case c.After.Kind == 0:
		o.action = remove
	case c.After.Kind == object.Symlink:
		target, err := os.Readlink(c.Real)
		if err != nil {
			r.refuse(trace.InputChanged, c.Path)
		}
		o.action = makeSymlink
		return textOutput(o, target)
	case c.InPlace && r.keptContent(c):
		o.action = setMode
		if c.After.Mtime != c.Stat.Mtime || c.Truncated || !c.ModeSet {
			o.action = touch
		}
	case c.After.Kind == object.Dir:
		o.action = makeDir
	default:
		o.action, o.size, o.change = writeFile, c.After.Size, c
		return r.withPortableDependencies(o)
	}
	return o
}

// keptContent reports whether an entry has the content that is keyed as its earlier one, as after a needless ranlib.
func (r *run) keptContent(c *trace.Change) bool {
	if c.After.Kind == object.Dir {
		return true
	}
	if c.Digest.IsZero() || c.After.Size != c.Stat.Size {
		return false
	}
	digest, err := r.digest(c.Real, c.After)
	return err == nil && digest == c.Digest
}

// withPortableDependencies lets a dependency file name the roots of whichever checkout it is restored in.
func (r *run) withPortableDependencies(o output) output {
	const largest = 4 << 20
	named := strings.HasSuffix(o.path, ".d") || r.flags.dependencies != "" && r.absolute(r.flags.dependencies) == o.change.Real
	if len(r.place.roots) == 0 || !r.conventional || r.tool.kind != compiler || !named || o.size > largest {
		return o
	}
	style := clangDependencies
	if ranGCC(r.record) {
		style = gccDependencies
	}
	text, err := io.ReadAll(&outputReader{change: o.change})
	unwrapped, reversible := unwrapDependencies(string(text), style)
	portable, marked := r.place.portableText(unwrapped)
	if err != nil || !reversible || !marked || portable == unwrapped {
		return o
	}
	o.form = style
	return textOutput(o, portable)
}

// describeStream lets a known tool's messages name the roots of whichever checkout they are replayed in.
func (r *run) describeStream(stream action, printed []byte, isResult bool) {
	if len(printed) == 0 {
		return
	}
	o, text := output{action: stream}, string(printed)
	if r.conventional && !isResult && len(r.place.roots) > 0 {
		if portable, marked := r.place.portableText(text); marked && portable != text {
			o.form, text = markedText, portable
		}
	}
	r.outputs = append(r.outputs, textOutput(o, text))
}

// resultContent streams the result, and shows the outputs' content to words.
func (r *run) resultContent(words io.Writer) io.ReadCloser {
	content := &contentReader{outputs: r.outputs}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(encodeTable(r.outputs)), io.TeeReader(content, words)), content}
}

// contentReader reads one output after another.
type contentReader struct {
	outputs []output
	current io.ReadCloser
}

func (o *output) open() io.ReadCloser {
	if o.change == nil {
		return io.NopCloser(strings.NewReader(o.text))
	}
	return &outputReader{change: o.change}
}

func (c *contentReader) Read(buf []byte) (int, error) {
	for {
		if c.current == nil && len(c.outputs) == 0 {
			return 0, io.EOF
		}
		if c.current == nil {
			c.current, c.outputs = c.outputs[0].open(), c.outputs[1:]
		}
		n, err := c.current.Read(buf)
		if errors.Is(err, io.EOF) {
			err = c.Close()
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

func (c *contentReader) Close() error {
	if c.current != nil {
		_ = c.current.Close()
		c.current = nil
	}
	return nil
}

// outputReader reads a file that the command wrote, and fails if anything else has written to it since.
type outputReader struct {
	change *trace.Change
	file   *disk.Reader
	size   int64
}

func (o *outputReader) Read(buf []byte) (n int, err error) {
	if o.file == nil {
		if o.file, err = disk.At(o.change.Real).Open(); err != nil {
			return 0, &trace.Obstacle{Reason: trace.Unreadable, Detail: o.change.Path}
		}
	}
	n, err = o.file.Read(buf)
	o.size += int64(n)
	if err == nil {
		return n, nil
	}
	_ = o.Close()
	if now, _ := disk.At(o.change.Real).Stat(); !trace.SameVersion(now, o.change.After) || o.size != now.Size {
		return n, &trace.Obstacle{Reason: trace.InputChanged, Detail: o.change.Path}
	}
	return n, err
}

func (o *outputReader) Close() error {
	if o.file != nil {
		_ = o.file.Close()
		o.file = nil
	}
	return nil
}
