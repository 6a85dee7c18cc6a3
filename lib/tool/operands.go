package tool

import (
	"bufio"
	"bytes"
	"errors"
	"strings"

	"bobr/lib/fault"
)

// maxOperandLine bounds one line of chained input.
const maxOperandLine = 16 << 20

// errNothingToDo ends a verb with success: stdin was empty and --allow-empty was given.
var errNothingToDo = errors.New("nothing to do")

// Arg returns operand i of the command line, or "" if it was left out.
func (c *Call) Arg(i int) string {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return ""
}

// Empty is the result of a verb whose stdin held nothing: an error unless --allow-empty.
func (c *Call) Empty() error {
	if c.Bool("allow-empty") {
		return errNothingToDo
	}
	return fault.Invalid.Errorf("stdin is empty").
		WithHint("look for a failure earlier in the pipe, or pass --allow-empty if nothing is a valid answer")
}

// EachOperand calls do with each argument or, given none or "-", with each line
// of stdin as it arrives. A line is a bare value, or a JSON object that another
// command printed, of which the first of fields that it has is taken.
func (c *Call) EachOperand(do func(operand string) error, fields ...string) error {
	args := c.Args
	if len(args) == 0 {
		return c.eachLine("", do, fields)
	}
	for _, arg := range args {
		var err error
		if arg == "-" {
			err = c.eachLine(arg, do, fields)
		} else {
			err = do(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Operands collects what EachOperand yields.
func (c *Call) Operands(fields ...string) ([]string, error) {
	var all []string
	err := c.EachOperand(func(operand string) error {
		all = append(all, operand)
		return nil
	}, fields...)
	return all, err
}

// Operand is Operands for a verb that takes exactly one; repeats of it count once.
func (c *Call) Operand(fields ...string) (string, error) {
	var only string
	err := c.EachOperand(func(operand string) error {
		if only != "" && only != operand {
			return fault.Usage.Errorf("one operand is needed, but several were given: %q, %q", only, operand)
		}
		only = operand
		return nil
	}, fields...)
	return only, err
}

func (c *Call) eachLine(stdin string, do func(string) error, fields []string) error {
	in, err := c.Open(stdin)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(readerFunc(func(p []byte) (int, error) {
		if err := c.out.flush(false); err != nil { // answer before waiting for the next question
			return 0, err
		}
		return in.Read(p)
	}))
	lines.Buffer(nil, maxOperandLine)
	empty := true
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		empty = false
		operand, ok := operandOf(line, fields)
		if !ok {
			return fault.Invalid.Errorf("stdin, line %d: not a JSON object with the field %s", number, strings.Join(fields, " or "))
		}
		if err := do(operand); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.Invalid.Errorf("stdin, line %d: longer than %d MiB", number, maxOperandLine>>20)
	}
	if lines.Err() == nil && empty {
		return c.Empty()
	}
	return lines.Err()
}

func operandOf(line []byte, fields []string) (string, bool) {
	if line[0] != '{' {
		return unquoted(line), true
	}
	for _, field := range fields {
		if value, ok := lookup(line, field); ok && string(value) != "null" {
			return unquoted(value), true
		}
	}
	return "", false
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
