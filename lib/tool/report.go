package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/xrash/smetrics"

	"bobr/lib/fault"
)

// hints are the next steps that only the command line can suggest.
type hints struct {
	mistypedVerb func() string
	usage        string
}

func (p *Program) usageHint(line *commandLine) hints {
	name := p.Name
	if line.named {
		name += " " + line.verb.Name
	}
	return hints{
		mistypedVerb: func() string { return p.mistypedVerb(line) },
		usage:        fmt.Sprintf("usage: %s; see %s --help", p.synopsis(line.verb), name),
	}
}

// mistypedVerb returns the verb that the first operand was probably meant to be, or "".
// urfave/cli would suggest a verb for any word, but the operand may be a name that is merely absent.
func (p *Program) mistypedVerb(line *commandLine) string {
	if line.named || len(line.operands) == 0 || exists(line.operands[0]) {
		return ""
	}
	best, bestLikeness := "", 0.88
	for _, verb := range p.verbNames() {
		if alike := likeness(verb, line.operands[0]); alike > bestLikeness {
			best, bestLikeness = verb, alike
		}
	}
	return best
}

// likeness is 1 for equal words and 0 for words with nothing in common.
func likeness(a, b string) float64 { return smetrics.JaroWinkler(a, b, 0.7, 4) }

func (h hints) choose(err error) string {
	kind := fault.KindOf(err)
	if kind == fault.Usage || kind == fault.Invalid || kind == fault.Missing {
		if verb := h.mistypedVerb(); verb != "" {
			return fmt.Sprintf("did you mean the verb %q?", verb)
		}
	}
	if hint := fault.HintOf(err); hint != "" {
		return hint
	}
	switch {
	case kind == fault.Usage:
		return h.usage
	case kind.Temporary():
		return "run the same command again"
	case errors.Is(err, syscall.ENOSPC):
		return "free some space, then run the same command again"
	}
	return ""
}

// finish ends the progress display, reports err and the totals, and returns the exit code.
func (c *console) finish(err error, h hints) int {
	c.stopProgress()
	code := ExitCode(err)
	if _, silent := silentCode(err); silent {
		return code
	}
	if err != nil {
		c.printError(fault.KindOf(err), err.Error(), h.choose(err), code)
	}
	c.printStats()
	return code
}

func (c *console) printError(kind fault.Kind, message, hint string, code int) {
	if os.Getenv("BOBR_ERRORS") == "json" {
		line, _ := json.Marshal(struct { // strings and an int cannot fail to encode
			Program  string     `json:"program"`
			Category fault.Kind `json:"category"`
			Message  string     `json:"message"`
			Hint     string     `json:"hint,omitempty"`
			ExitCode int        `json:"exit_code"`
		}{c.program, kind, message, hint, code})
		c.println(string(line))
		return
	}
	c.println(fmt.Sprintf("%s: error[%s]: %s", c.program, kind, message))
	if hint != "" {
		c.println("hint: " + hint)
	}
}
