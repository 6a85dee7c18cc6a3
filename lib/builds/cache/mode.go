package cache

import (
	"fmt"
	"os"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// mode says which permissions an output gets.
type mode struct {
	rule modeRule
	bits uint32
}

type modeRule uint32

const (
	masked  modeRule = iota // bits less the caller's umask
	literal                 // exactly bits
	reset                   // exactly bits, which were set on the file that was there
	kept                    // those of the file that is there
)

const modeBits = 12

func (m mode) number() uint32 { return uint32(m.rule)<<modeBits | m.bits }

func modeOf(number uint32) mode {
	return mode{modeRule(number >> modeBits), number & (1<<modeBits - 1)}
}

// modeFor works out the rule by which the command gave an output its mode.
func (r *run) modeFor(c *trace.Change) mode {
	final := c.After.Mode
	explainedBy := func(bits uint32) bool { return bits != 0 && final == bits&^r.umask }
	switch {
	case !c.ModeSet && explainedBy(c.CreateMode) && (r.conventional || !r.record.UsedUmask):
		return mode{masked, c.CreateMode}
	case c.InPlace && !c.ModeSet:
		return mode{rule: kept}
	case r.conventional && r.tool.overwrites() && explainedBy(0o777): // a linker applies the umask itself
		return mode{masked, 0o777}
	case c.InPlace && r.conventional && final == c.Stat.Mode:
		return mode{rule: kept}
	}
	r.setModes = true
	r.addSetting(umaskFact)
	if c.InPlace {
		return mode{reset, final}
	}
	return mode{literal, final}
}

// outputState tells apart the things at an output's path that could make it end up differently.
// Some programs write into an old file and others replace it. For an ordinary file that has the
// mode of a new one, that comes to the same as if nothing were there.
func (j *job) outputState(m mode, e *trace.Entry) state {
	stat := e.Stat
	ordinary := stat.Kind == object.File && stat.Links == 1 && int(stat.UID) == os.Geteuid() && stat.Mode&0o200 != 0
	nothing := typeOf(e) == absent
	switch {
	case m.rule == masked && (nothing || ordinary && stat.Mode == m.bits&^j.umask),
		m.rule == literal && (nothing || ordinary && stat.Mode == m.bits):
		return "new"
	case m.rule == kept && ordinary:
		return state(fmt.Sprint("kept ", stat.Size == 0)) // the assembler replaces all but an empty file
	}
	return state(fmt.Sprint(typeOf(e), ordinary, stat.Mode, j.umask))
}
