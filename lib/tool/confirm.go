package tool

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"

	"bobr/lib/fault"
)

// Confirm asks a person at the terminal before a step that cannot be undone.
// The verb's --yes flag answers in advance, and is required without a terminal.
func (c *Call) Confirm(question string) error {
	if c.Bool("yes") {
		return nil
	}
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return fault.Usage.Errorf("there is no terminal on which to ask %q", question).WithHint("add --yes")
	}
	in, err := c.Open("-")
	if err != nil {
		return err
	}
	if _, err := io.WriteString(c.Stderr(), question+" [y/N] "); err != nil {
		return err
	}
	answer, err := bufio.NewReader(in).ReadString('\n')
	c.console.mu.Lock()
	c.console.midLine = err != nil // the echoed answer ended the line
	c.console.mu.Unlock()
	switch {
	case c.Ctx.Err() != nil:
		return err
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))):
		return fault.Failed.Errorf("not confirmed; nothing was changed")
	}
	return nil
}
